"""Running a `transformers` model. This is the only module that imports PyTorch."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from logging import CRITICAL
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from transformers import AutoImageProcessor, AutoModel
from transformers.utils import logging

from cbir.encoders.contract import DEFAULT_SIDE, EncoderError
from cbir.images.failures import detail_of
from cbir.images.files import lock_of

Inputs = Mapping[str, NDArray[Any]]

# A CPU is quickest with batches whose activations stay in its cache.
_CPU_BATCH = 4
_IMPORTING_PROCESS = os.getpid()


class Network:
    """A model with its own preprocessing. Its vector is the pooled output, or else the class token."""

    def __init__(self, folder: Path, device: str | None) -> None:
        _survive_fork()
        self._folder = folder
        self._device = _usable_device(device)
        # An index file may name this folder, so nothing in it may bring in code: not even its configuration, which
        # can ask for kernels from the Hub.
        sealed: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
        with self._explaining("cannot be loaded"), _quiet():
            self._processor = AutoImageProcessor.from_pretrained(folder, backend="pil", **sealed)
            model, loading = AutoModel.from_pretrained(
                folder,
                use_safetensors=True,
                attn_implementation=None,
                experts_implementation=None,
                dtype=torch.float32,
                output_loading_info=True,
                **sealed,
            )
            self._model = model.to(self._device).eval()

        # Weights that the files lack are made up at random, so they would give other vectors after each load.
        missing = {key for key in loading["missing_keys"] if not key.endswith("mask_token")}
        if needed := sorted(key for key in missing if not key.startswith("pooler.")):
            raise EncoderError(f"the model in {folder} lacks weights, such as {needed[0]}")
        self._has_pooler = not missing
        self._in_bfloat16 = _has_bfloat16(self._device)
        sizes = dict(getattr(self._processor, "size", None) or {})
        self.side: int = max(DEFAULT_SIDE, *(sizes.get(key) or 0 for key in ("shortest_edge", "height", "width")))

    def prepare(self, picture: Image.Image) -> Inputs:
        with self._explaining("cannot preprocess a picture"):
            inputs: Inputs = self._processor(picture, return_tensors="np")
        return inputs

    def __call__(self, prepared: list[Inputs]) -> NDArray[np.float32]:
        _survive_fork()
        step = _CPU_BATCH if self._device.type == "cpu" else len(prepared)
        if len({inputs["pixel_values"].shape for inputs in prepared}) > 1:
            step = 1
        with (
            self._explaining("failed"),
            torch.inference_mode(),
            torch.autocast(self._device.type, torch.bfloat16, enabled=self._in_bfloat16),
        ):
            vectors = [self._run(prepared[start : start + step]) for start in range(0, len(prepared), step)]
            return torch.cat(vectors).float().cpu().numpy()

    def _run(self, batch: list[Inputs]) -> torch.Tensor:
        inputs = {
            key: torch.from_numpy(np.concatenate([one[key] for one in batch])).to(self._device) for key in batch[0]
        }
        # Models of pictures and text, such as CLIP, have a method for the pictures alone.
        output = getattr(self._model, "get_image_features", self._model)(**inputs)
        pooled = output.get("pooler_output") if self._has_pooler else None
        if pooled is None:
            states = output["last_hidden_state"]
            pooled = states[:, 0] if states.ndim == 3 else states.mean((2, 3))
        vectors: torch.Tensor = pooled.flatten(1)
        return vectors

    @contextmanager
    def _explaining(self, failure: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each architecture has errors of its own.
            raise EncoderError(f"the model in {self._folder} {failure}: {detail_of(error)}") from error


def load(folder: Path, revision: str, device: str | None) -> Network:
    """Indexes and threads share the models that were loaded last."""
    with lock_of(_load):
        return _load(folder, revision, device)


@lru_cache(2)
def _load(folder: Path, revision: str, device: str | None) -> Network:
    return Network(folder, device)


def _survive_fork() -> None:
    """A forked process would wait for ever on its parent's OpenMP threads. PyTorch's data loaders do the same."""
    if os.getpid() != _IMPORTING_PROCESS:
        torch.set_num_threads(1)


def _usable_device(name: str | None) -> torch.device:
    try:
        return torch.ones(1, device=name or "cpu").device
    except Exception as error:  # PyTorch reports a missing backend in at least four ways.
        raise EncoderError(f"the device {name!r} cannot be used: {detail_of(error).split('. ')[0]}") from error


def _has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies them itself: emulation is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def _quiet() -> Iterator[None]:
    """Loading prints a progress bar and a report. Only global settings turn them off, so those are restored."""

    def without_bar(factory: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        return factory(*arguments, **options | {"disable": True})

    verbosity, hook = logging.get_verbosity(), logging.set_tqdm_hook(without_bar)
    logging.set_verbosity(CRITICAL)
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
