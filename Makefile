.DEFAULT_GOAL := help
.PHONY: help bench growth demo test browser iceberg snowflake chaos fuzz e2e lint format images setup packages postgres pgbouncer seaweedfs gnupg chromium clean

UV := $(or $(shell command -v uv),.tools/bin/uv)
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
APT_INSTALL := $(SUDO) apt-get update -qq && $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq

# Every worker, task and loader would compile the project again.
unexport PYTHONDONTWRITEBYTECODE

# The destinations that tests run on: postgres, iceberg (its SQL catalog), rest, glue or snowflake.
export TEST_DESTINATIONS = $(or $(ON),postgres)

help: ## Show this list
	@awk -F ':.*## ' '/^##@/ {print "\n" substr($$0, 5)} /^[a-z0-9]+:.*## / {printf "  make %-9s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

##@ Try it

demo: postgres ## Load sample files with a real Airflow. Needs no Docker, cluster or AWS account
	@exec $(BIN)/python -m sandbox.demo

##@ Check it

test: setup ## Run the tests against PostgreSQL, moto and Airflow (ARGS="-k held" picks some)
	$(BIN)/pytest --numprocesses auto $(ARGS)

browser: setup chromium ## Press every button of the UI in Chromium, with a real scheduler
	$(BIN)/pytest tests/browser $(ARGS)

iceberg: ON ?= iceberg
iceberg: setup ## Run the tests of Iceberg tables, in the SQL catalog (or ON=rest, ON=glue)
	$(BIN)/pytest --numprocesses auto $(or $(ARGS),tests/iceberg tests/conformance tests/chaos)

snowflake: ON = snowflake
snowflake: setup ## Run the tests of Snowflake, on an emulator (or on your account, with TEST_SNOWFLAKE_CONNECTION)
	$(BIN)/pytest --numprocesses auto $(or $(ARGS),tests/snowflake tests/conformance tests/chaos)

chaos: setup ## Load under 1,000 faults, and count every row (FAULTS=5000 SEED=7 ON=iceberg change that)
	CHAOS_FAULTS=$(or $(FAULTS),1000) CHAOS_SEED=$(or $(SEED),1) $(BIN)/pytest -s tests/chaos/test_chaos.py tests/chaos/test_operations.py

fuzz: packages ## Feed the compiled loops damaged input, under AddressSanitizer (FOR=600 SEED=7 change that)
	$(BIN)/python -m tests.fuzz --seconds $(or $(FOR),60) --seed $(or $(SEED),1)

e2e: packages gnupg chromium ## Install the chart on a throwaway cluster, and load files with real pods
	tests/cluster/e2e.sh

bench: postgres .bench/installed ## Time it beside DuckDB, dlt and a plain script, on Linux (ARGS="csv json" picks some)
	$(BIN)/python -m tests.benchmarks.loading $(ARGS)

growth: postgres ## Check that awkward files cost no more than their cells, at one and ten times the size
	$(BIN)/python -m tests.benchmarks.growth $(ARGS)

lint: packages ## Check style, formatting, types and the layers of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: packages ## Fix style and formatting, and regenerate the references and schemas
	$(BIN)/python -m tools.generate
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

##@ Build it

images: packages ## Build the loader's and Airflow's images
	tests/cluster/images.sh

##@ Set up and clean up

setup: packages postgres pgbouncer seaweedfs gnupg ## Install the Python packages into .venv, and any missing test server

clean: ## Delete .venv, .tools, the demo's logs, caches and build output
	rm -rf .venv .tools .bench .demo .hypothesis .mypy_cache .pytest_cache .ruff_cache build dist
	find . -name __pycache__ -type d -prune -exec rm -rf {} +

# A new .venv gets the system's Python, if that is recent enough. It is built with optimisations that pyenv leaves out.
# The compiled loops need that Python's headers, which Debian ships apart.
packages: | $(UV)
	@test ! -x /usr/bin/python3 || ls /usr/include/python3*/Python.h >/dev/null 2>&1 || ! command -v apt-get >/dev/null \
	|| { $(APT_INSTALL) --no-install-recommends libpython3-dev; }
	@PATH="/usr/bin:$$PATH" $(UV) sync --locked --all-extras

.bench/installed: tests/benchmarks/peers/requirements.txt | packages
	$(UV) venv --quiet --clear --python $(BIN)/python .bench
	$(UV) pip install --quiet --compile-bytecode --python .bench --requirements $<
	touch $@

# Debian ships Python without the module that puts pip in a virtual environment.
.tools/bin/uv:
	@python3 -c 'import ensurepip' 2>/dev/null || { $(APT_INSTALL) python3-venv; }
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv

postgres: packages
	@if $(BIN)/python -m sandbox.postgres; then :; \
	elif command -v apt-get >/dev/null; then $(APT_INSTALL) postgresql; \
	elif command -v dnf >/dev/null; then $(SUDO) dnf install -y postgresql-server; \
	elif command -v brew >/dev/null; then brew install postgresql@17; \
	else echo "Install PostgreSQL's server, and put its programs on the PATH." >&2; exit 1; fi

pgbouncer: packages
	@if $(BIN)/python -m sandbox.pgbouncer; then :; \
	elif command -v apt-get >/dev/null; then $(APT_INSTALL) pgbouncer; \
	elif command -v brew >/dev/null; then brew install pgbouncer; \
	else echo "PgBouncer is not on the PATH, so its tests will be skipped." >&2; fi

seaweedfs: packages
	@$(BIN)/python -m sandbox.seaweedfs \
	|| { command -v micromamba >/dev/null && micromamba create -y -q -p $(CURDIR)/.tools/seaweedfs -c conda-forge seaweedfs; } \
	|| echo "SeaweedFS (weed) is not on the PATH, so its test will be skipped." >&2

gnupg:
	@if command -v gpg >/dev/null && command -v gpg-agent >/dev/null; then :; \
	elif command -v apt-get >/dev/null; then $(APT_INSTALL) gpg gpg-agent; \
	elif command -v dnf >/dev/null; then $(SUDO) dnf install -y gnupg2; \
	elif command -v brew >/dev/null; then brew install gnupg; \
	else echo "Install GnuPG, and put gpg on the PATH." >&2; exit 1; fi

chromium:
	@if [ -n "$$CHROMIUM" ] || command -v chromium >/dev/null || command -v google-chrome >/dev/null; then :; \
	elif command -v apt-get >/dev/null; then $(APT_INSTALL) --no-install-recommends chromium; \
	else echo "Install Chromium or Chrome, and set CHROMIUM to its path." >&2; exit 1; fi
