"""Adding pictures with DINOv2-small, beside a plain `transformers` loop on the same cores."""

from collections.abc import Iterator
from pathlib import Path

import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel

import cbir
from benchmarks.timing import Comparison, race
from cbir.parallel import thread_count

MODEL = "facebook/dinov2-small"
BATCH = 16


def run(data: Path) -> Iterator[Comparison]:
    index, threads_before = cbir.Index(encoder=MODEL), torch.get_num_threads()
    processor, model = AutoImageProcessor.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL)

    @torch.inference_mode()
    def plain_loop(paths: list[Path]) -> None:
        for start in range(0, len(paths), BATCH):
            images = [Image.open(path).convert("RGB") for path in paths[start : start + BATCH]]
            model(**processor(images, return_tensors="pt")).pooler_output.numpy()

    sets = {
        "384x256 photo": sorted((data / "wang").glob("*.jpg"))[:32],
        "8-16 MP photo": sorted((data / "photos").iterdir()) * 4,
    }
    torch.set_num_threads(thread_count())
    try:
        for kind, paths in sets.items():
            ours, theirs = race(
                lambda paths=paths: index.add_many(paths),
                lambda paths=paths: plain_loop(paths),
                rounds=2,
                per=len(paths),
            )
            work = f"Adding one {kind} with DINOv2-small, on {thread_count()} cores"
            yield Comparison(work, f"A `transformers` loop, in batches of {BATCH}", ours, theirs, faster=1)
    finally:
        torch.set_num_threads(threads_before)
