PYTHON ?= python3
BIN := .venv/bin

.PHONY: bench demo test lint lock

demo: .venv/installed
	$(BIN)/coinsieve demo

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# About an hour, and 25 GB in .cache/. The Kafka ones need Java and Maven. DATA adds real blocks: see docs/performance.md.
BENCH := $(BIN)/python -m benchmarks
bench: .venv/installed
	$(BENCH).speed 1000000
	for blocks in $(wildcard $(DATA)/chain/run-*); do \
		$(BENCH).speed $$blocks --tags $(DATA)/labels/address-labels/addresses.csv.xz || exit; done
	$(BENCH).scale 1000000 --cache-mb 64
	rm -rf .cache/large
	$(BENCH).scale 10000000 --keep .cache/large
	$(BENCH).lookups --data .cache/large --blocks .cache/simulated-7-10000000/blocks
	$(BENCH).catching_up
	$(BENCH).commands
	$(BENCH).shapes
	$(BENCH).latency
	$(BENCH).latency --kafka
	$(BENCH).kafka_speed 100000
	$(BENCH).linkers --labels 100 --delay 1

# Run after a change to the dependencies in pyproject.toml.
lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		pyproject.toml -o requirements.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/installed: pyproject.toml requirements.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv -r requirements.txt -e .
	touch $@
