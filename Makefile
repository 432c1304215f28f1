PYTHON ?= python3
VENV ?= .venv
BIN = $(abspath $(VENV))/bin
INSTALL = "$(BIN)/python" -m pip install $(INSTALL_OPTIONS) -c constraints.txt -e

.PHONY: scan install develop test lint

scan: $(VENV)/.installed
	"$(BIN)/gridlab" scan

install: $(VENV)/.installed

develop: $(VENV)/.installed-develop

# On two cores, in the groups and the order that tests/conftest.py gives.
test: develop
	"$(BIN)/python" -m pytest -n 2 --dist loadgroup --no-loadscope-reorder

# mypy and import-linter see the package as a wheel has it, with flows/ and tasks/ inside.
lint: develop
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	rm -rf build/merged
	mkdir -p build/merged
	cp -R gridlab pyproject.toml build/merged
	cp -R flows tasks build/merged/gridlab
	cd build/merged && "$(BIN)/mypy" --cache-dir ../../.mypy_cache gridlab
	cd build/merged && "$(BIN)/lint-imports" --no-cache

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) .
	touch $@

$(VENV)/.installed-develop: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) ".[test,lint]"
	touch $@ $(VENV)/.installed
