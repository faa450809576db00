"""Build every kernel module once for each instruction set. The rest of the metadata is in pyproject.toml."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CORE = Path("src/cbir_core")
# Cython generates this module. It holds the support code for memoryviews, which every kernel would otherwise repeat.
SHARED = Path("_memoryviews.c")
# macOS cross-builds name their target in ARCHFLAGS; everywhere else the platform tag does.
TARGET = os.environ.get("ARCHFLAGS") or sysconfig.get_platform()
IS_X86_64 = ("x86_64" in TARGET or "amd64" in TARGET) and "arm64" not in TARGET
LIMITED_API = not sysconfig.get_config_var("Py_GIL_DISABLED")
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
    "freethreading_compatible": True,
}


def extension(name: str, source: Path) -> Extension:
    return Extension(
        name,
        [source.as_posix()],
        include_dirs=[CORE.as_posix()],
        depends=[header.as_posix() for header in CORE.glob("*.h")],
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if LIMITED_API else [],
        py_limited_api=LIMITED_API,
    )


def translate(package: str, sources: list[Path]) -> list[Extension]:
    return cythonize(
        [extension(f"{package}.{source.stem}", source) for source in sources],
        build_dir=f"build/{package}",
        include_path=["src"],
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=f"cbir_core.{SHARED.stem}",
        nthreads=os.cpu_count(),
    )


class BuildKernels(build_ext):
    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()
        if self.editable_mode:  # a lasting folder, so that installing again compiles only what has changed
            self.build_lib = f"build/editable-{sysconfig.get_platform()}"

    def build_extension(self, ext: Extension) -> None:
        # Multiply-adds are never fused, so that every instruction set rounds alike (simd.h does this for MSVC).
        if self.compiler.compiler_type == "msvc":
            common, avx2 = ["/O2"], ["/arch:AVX2"]
        else:
            common = ["-O3", "-fwrapv", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
            common, avx2 = [*common, "-g" if self.debug else "-g0"], ["-mavx2"]
        ext.extra_compile_args = common + (avx2 if ".avx2." in ext.name else [])
        super().build_extension(ext)


if __name__ == "__main__":  # Cython's worker processes may import this file
    cpu = CORE / "_cpu.pyx"
    kernels = sorted(set(CORE.glob("*.pyx")) - {cpu})
    setup(
        ext_modules=[
            *translate("cbir_core", [cpu, SHARED]),
            *translate("cbir_core.baseline", kernels),
            *translate("cbir_core.avx2", kernels if IS_X86_64 else []),
        ],
        cmdclass={"build_ext": BuildKernels},
        options={"bdist_wheel": {"py_limited_api": "cp311"}} if LIMITED_API else {},
    )
