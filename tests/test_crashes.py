"""Kills, Ctrl-C and full disks, in real processes."""

import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
from drawing import encoded, scene

import cbir

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")]

WRITER = """
import itertools, resource, signal, sys
import cbir

path, picture, run, limit = sys.argv[1:]
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (int(limit), int(limit)))
index = cbir.Index(path)
try:
    for i in itertools.count():
        print(index.add(picture, id=f"{run}-{i}", metadata={"i": i}), flush=True)
        if i % 5 == 0:
            index.remove(*index.add_many([picture] * 4, ids=list("wxyz")).ids)
except cbir.Error as error:
    sys.exit(str(error))
"""


def start_writer(tmp_path, run, limit=1 << 40):
    scene(0).save(tmp_path / "a.jpg")
    arguments = tmp_path / "test.cbir", tmp_path / "a.jpg", str(run), str(limit)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", WRITER, *arguments], text=True, **pipes)


def assert_holds(tmp_path, ids):
    with cbir.Index(tmp_path / "test.cbir", readonly=True) as index:
        hits = index.query(tmp_path / "a.jpg", k=len(index), min_similarity=1)
        assert {hit.id for hit in hits} == set(index) >= set(ids)
    with closing(sqlite3.connect(tmp_path / "test.cbir")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_every_add_that_returned_survives_a_kill(tmp_path):
    rng, ids = random.Random(0), []
    for run in range(15):
        with start_writer(tmp_path, run) as writer:
            ids.append(writer.stdout.readline().strip())
            time.sleep(rng.uniform(0, 0.15))
            writer.kill()
            ids += writer.stdout.read().split("\n")[:-1]
        assert_holds(tmp_path, ids)


@pytest.mark.parametrize("limit", [400_000, 1_234_567])
def test_a_full_disk_is_named_and_loses_nothing(tmp_path, limit):
    output, message = start_writer(tmp_path, 0, limit).communicate()
    assert "disk is full" in message
    assert "Traceback" not in message
    assert output
    assert_holds(tmp_path, output.split())


def test_two_writers_take_turns_and_a_reader_follows(tmp_path):
    writer = start_writer(tmp_path, 0)
    ids = [writer.stdout.readline().strip()]
    with cbir.Index(tmp_path / "test.cbir") as index:
        for i in range(30):
            ids += [writer.stdout.readline().strip(), index.add(tmp_path / "a.jpg", id=f"here-{i}")]
            assert {hit.id for hit in index.query(tmp_path / "a.jpg", k=10_000)} >= set(ids)
    writer.kill()
    writer.communicate()


def test_ctrl_c_exits_quietly_and_the_next_run_resumes(tmp_path):
    picture = encoded(scene(0, (1500, 1000)), progressive=True)
    (tmp_path / "0.jpg").write_bytes(picture)
    for i in range(1, 2000):
        os.link(tmp_path / "0.jpg", tmp_path / f"{i}.jpg")
    path = tmp_path / "test.cbir"
    with cbir.Index(path) as index:
        command = [sys.executable, "-m", "cbir", "index", tmp_path, "--db", path]
        process = subprocess.Popen(
            command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        )
        while not len(index) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)
        report = index.sync(tmp_path, dry_run=True)
        assert 0 < len(index) == report.unchanged == 2000 - report.added
