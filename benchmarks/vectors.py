"""The default method at a million entries, beside faiss on the same vectors, one query at a time on one core.

Half of the queries are entries, and half are pictures of which the index holds no crop. Each faiss index gets the
cheapest of a range of settings that reaches our recall.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

import cbir
from benchmarks import corpus
from benchmarks.timing import Comparison, race
from cbir.collection import StoredCollection
from cbir.images import read_picture
from cbir.methods.auto import Auto
from cbir.methods.contract import PictureSubject, Query
from cbir.methods.vectors import nearest
from cbir.parallel import thread_count
from cbir.store import Store
from cbir.store.training import train

Floats = NDArray[np.float32]

_SIZE = 1_000_000
_QUERIES = 200
_AGREEMENT_QUERIES = 40
_TRAINING_SAMPLE = 80_000
_PEERS = {
    "PQ32x4fs,RFlat": [f"k_factor_rf={factor}" for factor in (10, 20, 30, 40, 60, 80, 100, 120, 160, 240, 320, 640)],
    "PQ64x4fs,RFlat": [f"k_factor_rf={factor}" for factor in (5, 10, 15, 20, 30, 40, 80, 160, 320)],
    "PQ128x4fs,RFlat": [f"k_factor_rf={factor}" for factor in (2, 3, 5, 10, 20, 40, 80)],
    "IVF2000,Flat": [f"nprobe={count}" for count in (2, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128)],
    "HNSW16": [f"efSearch={count}" for count in (16, 32, 48, 64, 96, 128, 192, 256, 512, 1024)],
}


def run(data: Path) -> Iterator[Comparison]:
    path, column = corpus.index_of(data, _SIZE), Auto.column
    store = Store(path, readonly=True)
    with store.snapshot() as snapshot, cbir.Index(path, readonly=True) as index:
        collection = StoredCollection(snapshot)
        vectors = np.concatenate([run.view(np.int8) for run in collection.stream(column)], dtype=np.float32)
        ids = [str(id) for id in range(0, _SIZE, 2 * _SIZE // _QUERIES)]
        subjects = [collection.subject(snapshot.slot_of(id)) for id in ids]
        strangers = corpus.sources(data)[1][: _QUERIES // 2]
        subjects += [PictureSubject(read_picture(one)) for one in strangers]
        probes = np.array([Auto().vector(subject) for subject in subjects])
        floats = probes.astype(np.float32)

        flat = faiss.IndexFlatIP(vectors.shape[1])
        flat.add(vectors)
        tenth_best = flat.search(floats, 10)[0][:, -1:]
        [ours] = race(lambda: [index.query(id=id) for id in ids], per=len(ids))
        yield Comparison("Whole `query(id=…)`, top 10", "faiss `IndexFlatIP`", ours, _time(flat, floats[:5]), faster=15)
        del flat
        for kind, queries in (
            ("entries", [{"id": id} for id in ids[:_AGREEMENT_QUERIES]]),
            ("strangers", [{"image": path} for path in strangers[:_AGREEMENT_QUERIES]]),
        ):
            yield _agreement(index, kind, queries)

        def recall(found: NDArray[np.int64]) -> float:
            return float(np.mean(np.einsum("qkd,qd->qk", vectors[found], floats) >= tenth_best))

        def search() -> NDArray[np.int64]:
            return np.array([nearest(column, one, 10, Query(subjects[0], 10), collection).slots for one in probes])

        our_recall = recall(search())
        work = f"Candidate search, recall@10 {our_recall:.3f}"
        [searching] = race(search, per=len(probes))
        [training] = race(lambda: train(snapshot, snapshot.columns[column.name]), rounds=1)
        partition = snapshot.partitions[column.name]
        memory = _SIZE * (partition.codes.width + 2 * partition.cells.width + 4) / 1e6
        for kind, settings in _PEERS.items():
            peer, building = _build(kind, vectors)
            setting, reached = _tune(peer, settings, floats, recall, our_recall)
            name = f"faiss `{kind}`"
            baseline, target = f"{name}, `{setting}`, recall {reached:.3f}", 2 if kind.startswith("PQ") else None
            yield Comparison(work, baseline, searching, _time(peer, floats), faster=target)
            if not target:
                yield Comparison("Building, in processor time", name, training, building)
                yield Comparison("Memory", name, memory, _megabytes(peer), unit="MB")
            del peer
    store.close()


def _agreement(index: cbir.Index, kind: str, queries: list[dict[str, Any]]) -> Comparison:
    found: dict[bool, list[set[str]]] = {}

    def search(exact: bool) -> None:
        found[exact] = [{hit.id for hit in index.query(**query, exact=exact)} for query in queries]

    ours, exact = race(lambda: search(False), lambda: search(True), rounds=1, per=len(queries))
    shared = np.mean([len(a & b) / 10 for a, b in zip(found[False], found[True], strict=True)])
    return Comparison(f"The re-ranked top 10 of {kind}, {shared:.0%} the same", "`exact=True`", ours, exact)


def _build(kind: str, vectors: Floats) -> tuple[faiss.Index, float]:
    faiss.omp_set_num_threads(thread_count())
    start = time.process_time()
    peer = faiss.index_factory(vectors.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
    peer.train(vectors[:: len(vectors) // _TRAINING_SAMPLE])
    peer.add(vectors)
    faiss.omp_set_num_threads(1)
    return peer, time.process_time() - start


def _tune(
    peer: faiss.Index, settings: list[str], probes: Floats, recall: Callable[[NDArray[np.int64]], float], least: float
) -> tuple[str, float]:
    for setting in settings:
        faiss.ParameterSpace().set_index_parameters(peer, setting)
        if (reached := recall(peer.search(probes, 10)[1])) >= least:
            break
    return setting, reached


def _time(peer: faiss.Index, probes: Floats) -> float:
    return race(lambda: [peer.search(probe[np.newaxis], 10) for probe in probes], rounds=3, per=len(probes))[0]


def _megabytes(peer: faiss.Index) -> float:
    with tempfile.NamedTemporaryFile() as file:
        faiss.write_index(peer, file.name)
        return Path(file.name).stat().st_size / 1e6
