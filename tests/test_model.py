"""Hugging Face models: the documented one, which is downloaded, and tiny ones that the tests make."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from drawing import scene
from encoders import contents

import cbir
from cbir.cli import main
from cbir.encoders import Encoding
from cbir.indexing.reading import Reader

pytestmark = pytest.mark.slow

MODEL = "facebook/dinov2-small"
TINY = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}


@pytest.fixture(autouse=True)
def pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CBIR_DB", raising=False)
    os.mkdir("pictures")
    for seed in range(6):
        scene(seed).save(f"pictures/{seed}.jpg")


@pytest.fixture
def offline(monkeypatch):
    """Call it to fail the test if anything connects from then on."""
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("offline")

    yield lambda: [monkeypatch.setattr(socket, name, refuse) for name in ("getaddrinfo", "create_connection")]
    assert not attempts


def save_tiny(folder, kind="ViT"):
    import transformers as hf

    small = TINY | {"image_size": 32, "patch_size": 8}
    model = {
        "ViT": lambda: hf.ViTForImageClassification(hf.ViTConfig(**small)),
        "CLIP": lambda: hf.CLIPModel(hf.CLIPConfig(vision_config=small, text_config=TINY, projection_dim=32)),
        "ResNet": lambda: hf.ResNetModel(hf.ResNetConfig(embedding_size=8, hidden_sizes=[32], depths=[1])),
    }[kind]()
    model.save_pretrained(folder)
    hf.ViTImageProcessorPil(size={"height": 32, "width": 32}).save_pretrained(folder)


def run(*arguments, status=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_dinov2_is_remembered_and_reopened_without_a_connection(offline):
    result = run("index", "pictures", "--encoder", MODEL)
    assert result.stdout.startswith("6 added")
    assert not result.stderr
    offline()
    with cbir.Index("index.cbir", readonly=True) as index:
        encoder = index.info().encoder
        assert (encoder.name, len(encoder.revision), encoder.dimensions) == (MODEL, 40, 384)
        for method in ("auto", "semantic"):
            [own] = index.query("pictures/3.jpg", k=1, method=method)
            assert (own.path.name, own.similarity) == ("3.jpg", pytest.approx(1))
            assert index.query(scene(3).convert("L"), method=method)[0].id == own.id


def test_dinov2s_vectors_are_those_of_transformers():
    import torch
    from transformers import AutoImageProcessor, AutoModel

    reader = Reader(Encoding.chosen(MODEL, None))
    processor, model = AutoImageProcessor.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL)
    for picture in scene(0), scene(1, (1600, 2400)):
        with torch.inference_mode():
            expected = model(**processor(picture, return_tensors="pt")).pooler_output[0].numpy()
        vector = reader.read(picture).picture.embedding
        assert vector @ expected / np.linalg.norm(vector) / np.linalg.norm(expected) > 0.995


def test_a_name_from_the_file_starts_no_download(offline, monkeypatch, tmp_path):
    run("index", "pictures", "--encoder", MODEL)
    offline()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
    assert "is not downloaded" in run("query", "pictures/0.jpg", "-m", "semantic", status=1).stderr
    assert run("query", "pictures/0.jpg", "-k", "1", "--paths").stdout.endswith("0.jpg\n")
    assert "6 unchanged" in run("index", "pictures").stdout


@pytest.mark.parametrize("kind", ["ViT", "CLIP", "ResNet"])
def test_a_folder_gives_the_same_vectors_wherever_it_is(kind, offline):
    offline()
    save_tiny("model", kind)
    run("index", "pictures", "--encoder", "model")
    shutil.move("model", "moved")
    assert "no such folder" in run("query", "pictures/0.jpg", "-m", "semantic", status=1).stderr
    run("index", "pictures", "--encoder", "moved")
    whole = cbir.Index(encoder=Path("moved"))
    whole.sync("pictures")
    with cbir.Index("index.cbir") as index:
        index.check_encoder()
        assert index.info().encoder.dimensions == 32
        assert contents(index) == contents(whole)


def test_a_folder_whose_weights_change_is_refused():
    save_tiny("model")
    run("index", "pictures", "--encoder", "model")
    save_tiny("model")
    assert "no longer the revision" in run("query", "pictures/0.jpg", status=1).stderr
    assert "cannot mix" in run("index", "pictures", "--encoder", "model", status=1).stderr


def test_a_models_own_code_is_never_run(offline):
    offline()
    save_tiny("model")
    Path("model/custom.py").write_text("raise SystemExit('imported')")
    config = json.loads(Path("model/config.json").read_text())
    config |= {"auto_map": {"AutoConfig": "custom.C", "AutoModel": "custom.M"}, "attn_implementation": "some/kernel"}
    Path("model/config.json").write_text(json.dumps(config))
    assert cbir.Index(encoder="model").sync("pictures").added == 6
    Path("model/config.json").write_text(json.dumps(config | {"model_type": "custom"}))
    with pytest.raises(cbir.EncoderError, match="cannot be loaded"):
        cbir.Index(encoder="model")


def test_a_device_that_is_not_there_is_named():
    save_tiny("model")
    assert "'cuda:99'" in run("index", "pictures", "--encoder", "model", "--device", "cuda:99", status=1).stderr
    assert not os.path.exists("index.cbir")


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe only on Linux")
def test_forked_workers_run_the_model_and_nothing_is_printed():
    program = f"""if True:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context
        import cbir
        with ProcessPoolExecutor(1, get_context("fork")) as executor:
            print(cbir.Index(encoder={MODEL!r}).sync("pictures", executor=executor).added)"""
    environment = os.environ | {"OMP_NUM_THREADS": "2", "PYTHONWARNINGS": "ignore::DeprecationWarning"}
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, env=environment, timeout=60)
    assert (result.stdout, result.stderr) == (b"6\n", b"")
