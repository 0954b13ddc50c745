PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock
AGENTS := tests/agents/node_modules/.package-lock.json

.PHONY: run quick test lint bench chaos demo docs lock

run: .venv/.run
	$(BIN)/tapeline serve

quick: .venv/.dev
	$(BIN)/pytest -q -n 2 --dist worksteal tests/unit tests/quick $(ARGS)

test: .venv/.dev $(AGENTS)
	$(BIN)/pytest -n 3 --dist worksteal $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

bench: .venv/.dev $(AGENTS)
	$(BIN)/python -m tests.bench $(ARGS)

chaos: .venv/.dev $(AGENTS)
	$(BIN)/python -m tests.chaos $(ARGS)

demo: .venv/.dev $(AGENTS)
	$(BIN)/python -m tests.demo

docs: .venv/.dev
	$(BIN)/python -m tests.references

# Needs uv. The result names versions only, so it works with any index.
lock:
	uv pip compile --quiet --universal --all-extras --no-header --no-annotate --python-version 3.11 \
		pyproject.toml --output-file requirements.lock

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/.dev: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) --editable '.[dev,voice,postgres]'
	touch $@ .venv/.run

# The speech model for one test. Converting it takes PyTorch, which is thrown away afterwards.
.tools/whisper-tiny/model.bin: | .venv/.dev
	$(PYTHON) -m venv --clear .tools/converter
	.tools/converter/bin/pip install --quiet --constraint requirements.lock torch==2.13.0 transformers ctranslate2
	.tools/converter/bin/ct2-transformers-converter --force --model openai/whisper-tiny --quantization int8 \
		--copy_files tokenizer.json preprocessor_config.json --output_dir $(@D)
	rm -rf .tools/converter

$(AGENTS): tests/agents/package-lock.json
	npm ci --prefix tests/agents
