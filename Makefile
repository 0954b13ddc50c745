FITS := import sys, importlib.util as u; assert (3, 11) <= sys.version_info < (3, 15)
CANDIDATES := python3 python3.13 python3.12 python3.11 python3.14 $$(uv python find --no-project '>=3.11,<3.15' 2>/dev/null)
PYTHON ?= $(shell for each in $(CANDIDATES); do "$$each" -c '$(FITS); import ensurepip' 2>/dev/null && echo "$$each" && break; done)
# An environment that a wrong Python has left behind is made again.
VENV := $(shell .venv/bin/python -c '$(FITS); assert u.find_spec("pip")' 2>/dev/null || echo venv)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock
AGENTS := tests/agents/node_modules/.package-lock.json

.PHONY: run quick test lint bench chaos demo docs picture lock venv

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

picture: .venv/.dev $(AGENTS)
	$(BIN)/python -m tests.picture

# The result names versions only, so it works with any index.
lock:
	$(BIN)/uv pip compile --quiet --universal --all-extras --no-header --no-annotate --python-version 3.11 \
		pyproject.toml --output-file requirements.lock

venv:
	@python="$(PYTHON)"; "$$python" -c '$(FITS); import ensurepip' 2>/dev/null || { \
		echo "Tapeline needs Python 3.11 to 3.14 with its venv module, and $${python:-none on PATH} is $${python:+not }that."; \
		echo 'Install one: `brew install python@3.13`, `sudo apt install python3-venv` or `uv python install 3.13`.'; \
		echo 'Then run make again. PYTHON=/path/to/python names one that is not on PATH.'; \
		exit 1; } >&2; \
	"$$python" -m venv --clear .venv

.venv/.run: pyproject.toml requirements.lock $(VENV)
	$(INSTALL) --editable .
	touch $@

.venv/.dev: pyproject.toml requirements.lock $(VENV)
	$(INSTALL) --editable '.[dev,voice,postgres]'
	touch $@ .venv/.run

# The speech model for one test. Converting it takes PyTorch, which is thrown away afterwards.
.tools/whisper-tiny/model.bin: | .venv/.dev
	$(BIN)/python -m venv --clear .tools/converter
	.tools/converter/bin/pip install --quiet --constraint requirements.lock torch==2.13.0 transformers ctranslate2
	.tools/converter/bin/ct2-transformers-converter --force --model openai/whisper-tiny --quantization int8 \
		--copy_files tokenizer.json preprocessor_config.json --output_dir $(@D)
	rm -rf .tools/converter

tests/agents/oldest/node_modules/.package-lock.json: tests/agents/oldest/package-lock.json
	npm ci --prefix tests/agents/oldest

$(AGENTS): tests/agents/package-lock.json
	npm ci --prefix tests/agents
