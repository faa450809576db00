# Each target sets up what it needs in .venv. docs/development.md describes them.

PYTHON ?= python3
TORCH ?= torch==2.13.0

BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet
KERNEL_SOURCES := $(wildcard $(addprefix src/cbir_core/*.,pyx pxd pxi h))

.PHONY: demo test test-slow lint bench test-neon test-asan test-wheel clean
# Targets share one environment.
.NOTPARALLEL:

demo: .venv/demo.ready
	@$(BIN)/python scripts/demo.py $${FOLDER:+"$$FOLDER"}

test: .venv/test.ready
	$(BIN)/python -m pytest -q

test-slow: .venv/torch.installed .venv/slow.ready
	$(BIN)/python -m pytest -q -m slow

lint: .venv/torch.installed .venv/lint.ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PATH="$(BIN):$$PATH" cython-lint $(filter-out %.h,$(KERNEL_SOURCES))
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/torch.installed .venv/bench.ready
	$(BIN)/python -m benchmarks $(ONLY)

test-neon:
	tests/simd/run

# Python's own allocator would hide overruns of small buffers, and it does not free everything at exit.
test-asan: .venv/test.ready
	CFLAGS=-fsanitize=address LDFLAGS=-fsanitize=address \
		$(BIN)/python setup.py --quiet build --debug --build-base build/asan --build-lib build/asan/lib
	PYTHONPATH=build/asan/lib PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so.6)" \
		$(BIN)/python -m pytest -q --capture=sys tests/kernels

test-wheel:
	PYTHON="$(PYTHON)" tests/install/run

clean:
	rm -rf .venv build dist src/*.egg-info
	find src -name '*.so' -delete

.venv/test.ready: EXTRAS := photos,web
.venv/slow.ready .venv/lint.ready .venv/bench.ready: EXTRAS := photos,web,cluster,neural
.venv/demo.ready: EXTRAS := photos

# The project, some extras, and the dependency group that the stamp is named after.
.venv/%.ready: .venv/build.installed pyproject.toml setup.py $(KERNEL_SOURCES)
	@echo "Installing into .venv and compiling the kernels. The first time takes a minute or two."
	@$(INSTALL) --no-build-isolation --group $* --editable ".[$(EXTRAS)]"
	@touch $@

# Before the neural extra, so that TORCH decides which build it gets.
.venv/torch.installed: | .venv/build.installed
	$(INSTALL) $(TORCH)
	@touch $@

.venv/build.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	@$(INSTALL) "pip>=25.1"
	@$(INSTALL) --group build
	@touch $@
