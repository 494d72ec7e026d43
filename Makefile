SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
MAKEFLAGS += --no-print-directory

PYTHON ?= python3
CORPUS ?= kjv

# Not ?=, because WSL puts the host's name in the environment as NAME.
NAME =
# Recipes read these from the environment, so that a name with spaces or quotes stays one name.
export CORPUS ENCODING MINUTES NAME MODEL MODEL_EN MODEL_CS DATA ONLY

BIN := .venv/bin
READY := .venv/ready
SOURCES := rhapsode bot corpora train
asked = $(filter-out 0 no false,$(1))

.DEFAULT_GOAL := $(if $(MODEL)$(MODEL_EN)$(MODEL_CS),tweet,help)
.PHONY: help setup demo train tweet daemon test bench lock

help:
	@echo 'make demo      Train briefly on the Bible, print posts and rehearse a slot. Needs no account.'
	@echo 'make train     Write models/NAME.h5. [CORPUS=kjv] [ENCODING=…] [MINUTES=5] [NAME=…] [RESUME=1] [FORCE=1]'
	@echo 'make tweet     Sample MODEL=… from seeds.txt, and post. MODEL_EN=… or MODEL_CS=… seed from a Bible. [RESUME=1]'
	@echo 'make daemon    Post on a schedule. At first it only rehearses.'
	@echo 'make test      Lint, types and tests.'
	@echo 'make bench     The benchmarks. [DATA=folder] [ONLY=sampling]'
	@echo 'make setup     Only make .venv, which the others do for themselves.'
	@echo 'make lock      Pin the dependencies again, after a change to pyproject.toml.'

setup: $(READY)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo 'Rhapsode needs Python 3.11 or newer. Name one: make setup PYTHON=python3.13' >&2; exit 1; }
	@echo 'Setting up .venv. TensorFlow is a large download, but only this once.' >&2
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check uv==0.14.0

$(READY): requirements.lock pyproject.toml | $(BIN)/uv
	@$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock -e .
	@$(BIN)/python -m compileall -q $(SOURCES)
	@touch $@

demo: $(READY)
	@$(BIN)/rhapsode train models/demo.h5 kjv --encoding subword --minutes "$${MINUTES:-0.75}" --force
	@printf '\nFinished posts:\n\n'
	@$(BIN)/rhapsode compose models/demo.h5 --count 5
	@printf 'One slot of the daemon, rehearsed:\n\n'
	@folder=$$(mktemp -d); trap 'rm -r "$$folder"' EXIT; ln -s "$$PWD/models/demo.h5" "$$folder"; \
		printf '[bots.demo]\nmodel = "demo.h5"\nevery = "6h"\n' > "$$folder/rhapsode.toml"; \
		$(BIN)/rhapsode run --once --config "$$folder"
	@printf '\nNext: "make train" learns for five minutes. Then follow "Going live" in README.md.\n'

train: $(READY)
	@stem=$$(basename -- "$$CORPUS"); \
		exec $(BIN)/rhapsode train "models/$${NAME:-$${stem%%.*}$${ENCODING:+-$$ENCODING}}" "$$CORPUS" \
		--minutes "$${MINUTES:-5}" $${ENCODING:+--encoding "$$ENCODING"} \
		$(if $(call asked,$(RESUME)),--resume) $(if $(call asked,$(FORCE)),--force)

ifneq ($(call asked,$(RESUME)),)
tweet: $(READY)
	@exec $(BIN)/twitter.py --resume
else
# Not a pipe, so that when the sampling fails its message is the only one.
tweet: SEEDS = $(if $(MODEL_CS),kralicka,$(if $(MODEL_EN),kjv,seeds.txt))
tweet: $(READY)
	@name=$${MODEL_CS:-$${MODEL_EN:-$${MODEL:-kjv}}}; \
		for model in "$$name.h5" "models/$$name.h5" "$$name" "models/$$name" ''; do [ -f "$$model" ] && break; done; \
		if [ -z "$$model" ]; then \
			echo "There is no model $$name. Make it with:" \
				"make train CORPUS=$(if $(MODEL_CS),kralicka,kjv) NAME=$$(basename -- "$$name" .h5)" >&2; \
			exit 1; \
		fi; \
		samples=$$(mktemp); trap 'rm "$$samples"' EXIT; \
		$(BIN)/train-rnn.py --predict "$$model" $(SEEDS) > "$$samples"; \
		$(BIN)/twitter.py --model "$$model" < "$$samples"
endif

daemon: $(READY)
	@[ -e rhapsode.toml ] || $(BIN)/rhapsode init
	@exec $(BIN)/rhapsode run

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2 --dist loadfile

bench: $(READY)
	@$(BIN)/python benchmarks/all.py $${DATA:+--data "$$DATA"} $${ONLY:-}

lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra verse --extra playlist --group dev pyproject.toml -o requirements.lock
