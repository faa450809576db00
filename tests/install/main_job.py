"""Index and query some pictures with an installed cbir, through the library and the command."""

import json
import subprocess
import sys
import sysconfig
import tempfile
from importlib.resources import files
from pathlib import Path

import cbir

TESTS = Path(__file__).resolve().parents[1]
sys.path.append(str(TESTS))

from drawing import scene  # noqa: E402

assert Path(cbir.__file__).is_relative_to(sysconfig.get_path("platlib")), f"{cbir.__file__} is not an installed copy"
for package, name in ("cbir", "py.typed"), ("cbir_core", "py.typed"), ("cbir_core", "kmeans.pyi"):
    assert files(package).joinpath(name).is_file(), f"{package} lacks {name}"

with tempfile.TemporaryDirectory() as folder:
    paths = [Path(folder, f"{seed}.jpg") for seed in range(8)]
    for seed, path in enumerate(paths):
        scene(seed).save(path)

    with cbir.Index() as index:
        ids = [index.add(path) for path in paths]
        for method in "auto", "regions", "shape", "copy":
            assert index.query(paths[3], method=method)[0].id == ids[3], method

    command, database = Path(sysconfig.get_path("scripts"), "cbir"), Path(folder, "index.cbir")
    subprocess.run([command, "index", folder, "--db", database], check=True)
    hits = json.loads(subprocess.check_output([command, "query", paths[5], "--db", database, "--json"]))
    assert Path(hits[0]["path"]).samefile(paths[5])

print(f"cbir {cbir.__version__} works from {Path(cbir.__file__).parent}")
