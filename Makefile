PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-windows lint docs translations bench bench-detection

demo: $(VENV)/.installed
	@PATH="$(abspath $(BIN)):$$PATH" sh examples/demo.sh

test: $(VENV)/.installed-test
	$(BIN)/python -m pytest -n auto $(ARGS)

# Wine's own temporary folder lies in this checkout, where the tests would find its repository.
test-windows:
	.ci/install-windows-python $(VENV)/windows
	work=$$(mktemp -d) && trap 'rm -rf "$$work"' EXIT && \
	$(VENV)/windows/python.sh -m pytest -n 2 -p no:cacheprovider --basetemp "Z:$$work" $(ARGS)

docs: export LANGUAGE = en
docs: $(VENV)/.installed-test
	$(BIN)/python -m tests.manual.flags
	$(BIN)/python -m tests.manual.rule_list
	$(BIN)/python -m tests.manual.pictures

translations: $(VENV)/.installed-test
	$(BIN)/python -m tests.manual.catalogue

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet kingfisher-bin
	$(BIN)/python -m tests.bench $(ARGS)

bench-detection: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet kingfisher-bin
	$(BIN)/python -m tests.bench.detection $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@
