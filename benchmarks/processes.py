"""Measurements that need a process of their own."""

import compileall
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cbir

_MEMORY = """
import re, cbir
def megabytes(field):
    return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024 / 1e6
{before}
start = megabytes("RssAnon")
{work}
print(megabytes("RssAnon") - start, megabytes("VmHWM"))
"""


class Memory(NamedTuple):
    """In megabytes: the private memory that some work `added`, and the whole process's `peak`."""

    added: float
    peak: float


def python(*arguments: str | Path) -> str:
    _compile()
    return subprocess.run([sys.executable, *arguments], check=True, capture_output=True, text=True).stdout


def cbir_command(*arguments: str | Path) -> str:
    return python(Path(sys.executable).with_name("cbir"), *arguments)


def memory(before: str, work: str) -> Memory:
    """Linux only."""
    return Memory(*map(float, python("-c", _MEMORY.format(before=before, work=work)).split()))


@cache
def _compile() -> None:
    """As pip does when it installs a wheel."""
    compileall.compile_dir(Path(cbir.__file__).parent.parent, quiet=1)
