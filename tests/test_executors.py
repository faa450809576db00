import os
import threading
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context

import numpy as np
import pytest
from drawing import encoded, scene
from encoders import Layout, contents

import cbir

ICON = encoded(scene(0, (16, 16)))


class Inline(ThreadPoolExecutor):
    """Runs each task at once, through `around(task, number)`."""

    def __init__(self, around):
        super().__init__()
        self.around, self.n_tasks = around, 0

    def submit(self, work, *arguments):
        future, self.n_tasks = Future(), self.n_tasks + 1
        try:
            future.set_result(self.around(lambda: work(*arguments), self.n_tasks))
        except Exception as error:
            future.set_exception(error)
        return future


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "pictures"
    folder.mkdir()
    for seed in range(10):
        scene(seed, (120, 90)).save(folder / f"{seed}.jpg")
    (folder / "broken.jpg").write_bytes(b"junk")
    return folder


def test_processes_give_the_result_of_a_local_run(folder):
    def build(encoder, executor):
        index = cbir.Index(encoder=encoder)
        images = [ICON, np.asarray(scene(11)), scene(12), folder / "missing.jpg"]
        reports = index.sync(folder, executor=executor), index.add_many(images, list("abcd"), executor=executor)
        return reports, contents(index)

    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        for encoder in (None, Layout()):
            assert build(encoder, executor) == build(encoder, None)


def test_a_bounded_amount_is_in_flight():
    n_read, leads = 0, []

    def images():
        nonlocal n_read
        for n_read in range(1000):  # noqa: B007
            yield b"junk"

    with ThreadPoolExecutor(1) as executor:
        cbir.Index().add_many(images(), threads=1, executor=executor, progress=lambda n, _: leads.append(n_read - n))
    assert 64 < max(leads) <= 3 * 64


def test_more_is_sent_as_more_workers_answer():
    n_running, many_running, lock = 0, threading.Event(), threading.Lock()

    class Counting(Layout):
        def prepare(self, picture):
            nonlocal n_running
            with lock:
                n_running += 1
                if n_running >= 8:
                    many_running.set()
            many_running.wait(0.02)
            with lock:
                n_running -= 1
            return picture

    with ThreadPoolExecutor(8) as executor:
        cbir.Index(encoder=Counting()).add_many([ICON] * 300, threads=1, executor=executor)
    assert many_running.is_set()


def test_a_lost_batch_is_sent_again(folder):
    def lose_the_third(task, number):
        if number == 3:
            raise ConnectionError
        return task()

    assert cbir.Index().sync(folder, executor=Inline(lose_the_third)).added == 10


def test_a_broken_executor_keeps_what_was_finished(folder):
    def break_after_four(task, number):
        if number > 4:
            raise BrokenProcessPool
        return task()

    index = cbir.Index()
    with pytest.raises(cbir.Error, match="a worker died"):
        index.sync(folder, executor=Inline(break_after_four))
    assert index.sync(folder).unchanged >= 3
    assert len(index) == 10


def test_a_worker_with_another_version_is_refused(folder, monkeypatch):
    def with_other_version(task, _):
        with monkeypatch.context() as patch:
            patch.setattr(cbir, "__version__", "0.0.1")
            return task()

    index = cbir.Index()
    with pytest.raises(cbir.Error, match=f"has cbir 0.0.1, but this process has {cbir.__version__}"):
        index.sync(folder, executor=Inline(with_other_version))
    assert not len(index)


def test_a_path_that_workers_cannot_see_is_no_bad_picture(folder):
    def unmounted(task, _):
        os.rename(folder, f"{folder}-away")
        try:
            return task()
        finally:
            os.rename(f"{folder}-away", folder)

    with pytest.raises(cbir.Error, match=r"cannot see .*pictures.*\.jpg"):
        cbir.Index().sync(folder, executor=Inline(unmounted))
