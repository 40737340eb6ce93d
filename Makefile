# Every target sets itself up in .venv. Choose the interpreter with PYTHON=python3.15.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo demo-llm test lint
.NOTPARALLEL:

demo: $(VENV)/has-demo
	$(BIN)/python examples/tune_xgboost.py

demo-llm: $(VENV)/has-demo-llm
	$(BIN)/python scripts/with_local_model.py $(BIN)/python examples/local_model.py

# Leaves out the tests that download things; .ci/run runs those too.
test: $(VENV)/has-dev
	$(BIN)/python -m pytest -q -n auto --maxprocesses 8 --dist worksteal -m "not real_model and not install"

lint: $(VENV)/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# has-EXTRA marks that the package is installed with that extra. has-A,B installs both at once.
$(VENV)/has-%: pyproject.toml | $(BIN)/pip
	@echo "Installing gasbfo[$*] into $(VENV)"
	$(BIN)/python -m pip install -qq $(PIP_OPTIONS) --editable ".[$*]"
	@for extra in $* $$(echo $* | tr , ' '); do touch $(VENV)/has-$$extra; done

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 15) or sys.exit("gasbfo needs Python 3.15 or later. Name one, as in: make PYTHON=python3.15")'
	$(PYTHON) -m venv --clear $(VENV)
