PYTHON ?= python3
BIN := .venv/bin
BENCH := $(BIN)/python -m tests.benchmarks
INSTALLED := .venv/.installed
INSTALLED_DEV := .venv/.installed-dev

.PHONY: up install test test-full lint schema release-fixtures bench

up: $(INSTALLED)
	@exec $(BIN)/memsteward up $(if $(PORT),--port $(PORT))

install: $(INSTALLED)

test: $(INSTALLED_DEV)
	$(BIN)/pytest -n 2 --dist loadfile

test-full: $(INSTALLED_DEV)
	$(BIN)/pytest -m ''

lint: $(INSTALLED_DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

schema: $(INSTALLED_DEV)
	$(BIN)/python -m tests.releases.schema
	$(BIN)/python -m tests.releases.typescript

# Run on the commit that is being released. NAME is its version.
release-fixtures: $(INSTALLED_DEV)
	$(BIN)/python tests/releases/make.py $(NAME)

# About an hour on two cores. NOTES is a folder of Markdown notes, LOCOMO is LoCoMo's JSON file.
# XQUAD is a folder with a file of XQuAD for each language.
bench: $(INSTALLED_DEV)
	$(BENCH).capture
	$(BENCH).gates
	$(BENCH).real_text $(if $(GATES),--gates "$(GATES)") $(if $(NOTES),--notes "$(NOTES)") \
		$(if $(MANUALS),--manuals $(MANUALS)) $(if $(RULE_FILES),--rule-files $(RULE_FILES))
	$(BENCH).personal $(if $(GATES),--gates "$(GATES)")
	$(BENCH).propose
ifdef NOTES
	$(BENCH).search_quality --notes "$(NOTES)"
	$(BENCH).gateway "$(NOTES)"
else
	@echo "Skipped without NOTES=FOLDER: search quality on notes, latency and throughput."
endif
ifdef LOCOMO
	$(BENCH).search_quality --locomo "$(LOCOMO)"
	$(BENCH).search_http "$(LOCOMO)" --conversations 2 --without-spacy
	$(BENCH).import_rate "$(LOCOMO)" --memories 1000 10000
else
	@echo "Skipped without LOCOMO=FILE: recall, the comparison with mem0 and the import rate."
endif
	$(BENCH).search_quality $(if $(XQUAD),--xquad "$(XQUAD)")
	$(BENCH).search_scale
	$(BENCH).subjects
	$(BENCH).flood $(if $(NOTES),"$(NOTES)")
	$(BENCH).host_calls
	$(BENCH).working_state
	$(BENCH).exchange 1000
	$(BENCH).console --rounds 5

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Memsteward into .venv ..."
	@$(BIN)/python scripts/install.py .
	@touch $@

$(INSTALLED_DEV): pyproject.toml constraints.txt | $(BIN)/pip
	UV_COMPILE_BYTECODE=1 $(BIN)/python scripts/install.py '.[dev]'
	@touch $@ $(INSTALLED)
