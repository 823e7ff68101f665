# make lint checks the whole tree; make lint FILES='a.c b.py' only those files. The same goes for make format.
# Java is checked where it is compiled (-Xlint -Werror), and Go where tests/tools/install builds it (go vet).
FILES ?= $(wildcard $(shell git ls-files --cached --others --exclude-standard 2>/dev/null))

C_FILES = $(filter %.c %.h %.cpp,$(FILES))
TIDY_FILES = $(foreach f,$(filter %.c,$(FILES)),$(if $(filter $(OTHER_ARCHES),$(subst /, ,$(f))),,$(f)))
PYTHON_FILES = $(filter %.py,$(FILES))
TYPED_FILES = $(foreach f,$(PYTHON_FILES),$(if $(filter test_% conftest.py,$(notdir $(f))),,$(f)))
SHELL_FILES = $(shell grep -lE '^\#!.*(/| )(ba)?sh$$' $(filter-out %.md,$(FILES)) </dev/null)
# Runs a command on a list of files, unless the list is empty.
on = $(if $(strip $(2)),$(1) $(2),:)

lint: lint-layers lint-format lint-tidy lint-shell lint-python lint-page

lint-format lint-tidy lint-shell lint-python lint-page format: setup-lint

setup-lint:
	@packaging/install-deps --check lint
	@tests/tools/install python

# Always of the whole tree, since a cycle is nobody's file.
lint-layers:
	@python3 tests/tools/check_layers.py $$(find agent base cli conf exporter lib ring schema -name '*.[ch]')

lint-format:
	@$(call on,clang-format --dry-run -Werror,$(C_FILES))

lint-tidy: $(PROTO_SOURCES)
	@echo $(TIDY_FILES) | xargs -r -n 1 -P $(JOBS) sh -c \
		'file=$$0; out=$$(clang-tidy --quiet "$$file" -- $(subst ','\'',$(TIDY_FLAGS)) 2>&1) || { echo "$$out"; exit 1; }'

lint-shell:
	@$(call on,shellcheck -x,$(SHELL_FILES))

lint-python:
	@$(call on,$(VENV)/ruff check --quiet,$(PYTHON_FILES))
	@$(call on,$(VENV)/ruff format --quiet --diff,$(PYTHON_FILES))
	@$(call on,$(VENV)/python -m mypy --no-error-summary,$(TYPED_FILES))

# The page's scripts share one scope, so they are checked together.
lint-page:
	@$(if $(filter %.js,$(FILES)),tests/tools/install typescript && .tools/typescript/node_modules/.bin/tsc --noEmit \
		--allowJs --checkJs --strict --noUnusedLocals --skipLibCheck --target es2022 cli/common/page/*.js,:)

format:
	@$(call on,clang-format -i,$(C_FILES))
	@$(call on,$(VENV)/ruff check --quiet --fix-only,$(PYTHON_FILES))
	@$(call on,$(VENV)/ruff format --quiet,$(PYTHON_FILES))

.PHONY: setup-lint lint lint-layers lint-format lint-tidy lint-shell lint-python lint-page format
