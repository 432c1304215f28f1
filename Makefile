PYTHON ?= python3
VENV ?= .venv
BIN = $(abspath $(VENV))/bin
INSTALL = "$(BIN)/python" -m pip install $(INSTALL_OPTIONS) -c constraints.txt
# On Linux, PyPI's torch brings 3 GB of CUDA. With TORCH_INDEX empty, that is the one installed.
TORCH_INDEX ?= $(shell nvidia-smi -L >/dev/null 2>&1 || echo https://download.pytorch.org/whl/cpu)

# The index is asked only if torch is neither installed nor among pip's local wheels.
define set_up
@$(PYTHON) -c 'import sys; v = sys.version_info[:3]; \
	sys.exit(0 if (3, 11) <= v < (3, 15) and v != (3, 14, 1) else \
	"gridlab needs Python 3.11 to 3.14 (not 3.14.1), and $(PYTHON) is %d.%d.%d. " % v \
	+ "Name another, as in: make PYTHON=python3.13")'
$(PYTHON) -m venv $(VENV)
$(if $(TORCH_INDEX),$(INSTALL) --no-deps --no-index torch 2>/dev/null \
	|| $(INSTALL) --no-deps --index-url $(TORCH_INDEX) torch)
endef

.PHONY: scan install develop quick test lint check-gpu

scan: $(VENV)/.installed
	"$(BIN)/gridlab" scan

install: $(VENV)/.installed

develop: $(VENV)/.installed-develop

# On two cores, in the groups and the order that tests/conftest.py gives.
TEST = "$(BIN)/python" -m pytest -n 2 --dist loadgroup --no-loadscope-reorder
SLOW = cluster dashboard flows service/test_serve.py study/test_simbench.py test_check_gpu.py

test: develop
	$(TEST)

quick: lint
	$(TEST) -q $(addprefix --ignore tests/,$(SLOW))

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

# Installs nothing, so that it runs on a bare GPU machine.
check-gpu:
	"$(if $(wildcard $(BIN)/python),$(BIN)/python,$(PYTHON))" -m tests.check_gpu

$(VENV)/.installed: pyproject.toml constraints.txt
	$(set_up)
	$(INSTALL) -e .
	touch $@

$(VENV)/.installed-develop: pyproject.toml constraints.txt
	$(set_up)
	$(INSTALL) -e ".[test,lint]"
	touch $@ $(VENV)/.installed
