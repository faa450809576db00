import random
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import httpx
import pytest
from drawing import encoded, scene
from serving import cbir_serve

import cbir

CLIENTS, SECONDS = 16, 30
# Adds pictures and replaces the first hundred, until its input is closed.
INDEXER = """
import itertools, select, sys
import numpy as np, cbir
with cbir.Index(sys.argv[1]) as index:
    for n in itertools.count(100):
        if select.select([sys.stdin], [], [], 0.02)[0]:
            break
        pictures = np.random.default_rng(n).integers(0, 256, (2, 8, 12, 3), np.uint8).repeat(16, 1).repeat(16, 2)
        index.add_many(pictures, ids=[str(n), str(n % 100)])
"""


def make_requests(link, seed, deadline):
    rng, photo, statuses = random.Random(seed), encoded(scene(seed)), Counter()
    with httpx.Client(base_url=f"{link}api", timeout=60, trust_env=False) as client:
        while time.monotonic() < deadline:
            id, other = rng.sample(range(100), 2)
            method = rng.choice(["auto", "regions", "shape", "copy"])
            rare = rng.choice([f"explain?id={id}&hit={other}&method={method}", "duplicates", "info", f"image?id={id}"])
            marks = "" if method == "copy" else f"&like={other}"
            addresses = [f"query?id={id}&method={method}{marks}", f"preview?id={id}", "entries", None, rare]
            [address] = rng.choices(addresses, [8, 20, 2, 8, 1])
            statuses[(client.get(address) if address else client.post("query", content=photo)).status_code] += 1
    return statuses


@pytest.mark.slow
def test_sixteen_clients_while_another_process_indexes(tmp_path):
    import psutil

    db = tmp_path / "index.cbir"
    with cbir.Index(db) as index:
        index.add_many(map(scene, range(100)), ids=map(str, range(100)))

    with (
        cbir_serve(db) as (server, link),
        subprocess.Popen([sys.executable, "-c", INDEXER, db], stdin=subprocess.PIPE) as indexer,
        ThreadPoolExecutor(CLIENTS) as pool,
    ):
        deadline, megabytes = time.monotonic() + SECONDS, []
        clients = [pool.submit(make_requests, link, seed, deadline) for seed in range(CLIENTS)]
        while time.monotonic() < deadline:
            time.sleep(1)
            megabytes.append(psutil.Process(server.pid).memory_info().rss / 1e6)
        statuses = sum((client.result() for client in clients), Counter())
        entries = httpx.get(f"{link}api/info", trust_env=False).json()["entries"]

    print(f"{statuses.total():,} requests, {entries:,} entries, MB each second:", *map(round, megabytes))
    assert indexer.returncode == 0
    assert entries > 100
    assert set(statuses) == {200}
    third = len(megabytes) // 3
    assert median(megabytes[-third:]) < 1.15 * max(megabytes[third:-third])
