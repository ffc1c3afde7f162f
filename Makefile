PYTHON ?= python3
BIN := .venv/bin
# Modules are compiled as they are first used, which is much quicker than compiling all at set-up.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-newest test-oldest benchmark

demo: .venv/installed
	@mkdir -p build
	$(BIN)/likely fit examples/penguins.csv -o build/penguins.likely
	$(BIN)/likely report build/penguins.likely examples/penguins.csv -o build/penguins.html
	@echo "The same birds, with six cells spoiled and one row entered twice:"
	$(BIN)/likely audit examples/spoiled-penguins.csv -o build/audit.html
	@echo "For the pages, open build/penguins.html and build/audit.html."

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy & types=$$!; $(BIN)/pytest -q -n 2; tests=$$?; wait $$types && exit $$tests

test-newest test-oldest: test-%:
	$(PYTHON) .ci/installed.py $*

benchmark: .venv/installed-benchmark
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable .
	@touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[$*]"
	@touch $@
