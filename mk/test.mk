# Targets named run-* install nothing. PYTEST_FLAGS adds options, such as -k NAME.
# One worker more than two cores, since many tests spend their time waiting for a window or a retry.
PYTEST = $(VENV)/python -m pytest --quiet --numprocesses=3 --dist=loadfile $(PYTEST_FLAGS)

SANITIZED := $(BUILD)/sanitized
SANITIZE := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
FUZZ_SECONDS ?= 5
WIDE_JDKS ?= all
EARLY_TESTS ?= -k jdk28 -m 'not one_jdk'
# What another release is likeliest to break, for when there is no time to run everything on it.
BRIEF_TESTS := tests/jvm/test_accuracy.py tests/jvm/test_locks.py tests/jvm/test_event_groups.py \
	tests/jvm/test_attach.py tests/jvm/test_virtual_threads.py \
	-k 'accuracy and not javac and not their_start or waits_are_true or every_group or is_attached_idles or zgc-mixed'
# Those that are about the exporter and the command rather than the agent.
SANITIZED_TESTS ?= $(patsubst %,tests/jvm/test_%.py,command dump native_frames old_files otlp_backlog otlp_endpoint \
	recovery store top_diff)

UNITS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/test_*.c))
# Those of the agent's logic link its layers, and nothing of the library.
AGENT_UNITS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/agent/test_*.c))
TESTED_ARCHIVES := $(BUILD)/obj/exporter.a $(CLI_ARCHIVES)
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzz/%,$(wildcard tests/fuzz/fuzz_*.c))
# A file of tests/unit/ that is not a test is shared by them all.
SUPPORT_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))

test: setup-test
	@$(MAKE_PARALLEL) all
	@$(MAKE_PARALLEL) --keep-going run-units; units=$$?; $(MAKE_SERIAL) run-jvm && exit $$units

test-all: setup-wide
	@$(MAKE_SERIAL) --keep-going test run-wide run-sanitized run-fuzz test-early-jdk

# A release that is not out yet may still change, so a failure here is only a warning.
test-early-jdk: setup-wide all
	@tests/tools/install early-jdk && TEST_BUILD=$(BUILD) $(PYTEST) --jdks=28 --tools $(EARLY_TESTS) || \
		echo 'warning: the early JDK 28 could not be installed, or failed the tests above' >&2

# These take ten minutes each however little they get done, so many run at once.
TIMED_SOAKS := tests/jvm/test_soak.py tests/jvm/test_blame.py
SOAK = TEST_BUILD=$(BUILD) $(PYTEST) --dist=worksteal --soak --jdks=all --tools

soak: setup-wide
	@$(MAKE_PARALLEL) all
	$(SOAK) $(TIMED_SOAKS:%=--ignore=%); others=$$?; $(SOAK) --numprocesses=10 $(TIMED_SOAKS) && exit $$others

# Building Parca takes some ten minutes the first time.
test-backends: setup-test
	@tests/tools/install go parca
	@$(MAKE_PARALLEL) all
	TEST_BUILD=$(BUILD) $(PYTEST) --tools --backends $(patsubst %,tests/jvm/test_%.py,parca otlp_grpc otlp_collector otlp_fleet)

# Each incident runs for over ten minutes, all side by side.
test-incidents: setup-test
	@tests/tools/install jdks maven
	@$(MAKE_PARALLEL) all
	TEST_BUILD=$(BUILD) $(VENV)/python -m pytest --quiet --tools --incidents --jdks=25 $(PYTEST_FLAGS) tests/jvm/test_incidents.py

# BENCH_FLAGS adds options: see docs/testing.md.
bench: setup-test
	@packaging/install-deps bench
	@tests/tools/install jdks maven
	@$(MAKE_PARALLEL) all $(BUILD)/tests/week
	@$(VENV)/python -m pytest --quiet tests/bench >&2
	@TEST_BUILD=$(BUILD) PYTHONPATH=tests/jvm $(VENV)/python tests/bench/main.py $(BENCH_FLAGS)

setup-test:
	@packaging/install-deps build test
	@tests/tools/install python

setup-wide: setup-test
	@packaging/install-deps wide
	@tests/tools/install jdks new-jdks maven go

run-units: $(UNITS:=.run) $(AGENT_UNITS:=.run)

run-jvm: all
	packaging/check-agent $(BUILD)/libringprof.so
	TEST_BUILD=$(BUILD) $(PYTEST)

run-wide: all
	TEST_BUILD=$(BUILD) $(PYTEST) --jdks=$(WIDE_JDKS) --tools --rest

run-other-jdks: all
	TEST_BUILD=$(BUILD) $(PYTEST) --jdks=11,21,26,27 --tools $(BRIEF_TESTS)
	@$(MAKE_SERIAL) test-early-jdk EARLY_TESTS="$(BRIEF_TESTS)"

# Some structs hold a record's header, or a buffer with room for its tail, before other members.
SANITIZED_WARNINGS := -Werror -Wno-gnu-variable-sized-type-not-at-end
# A sanitizer's runtime cannot share a process with the JVM, so the plain agent starts the sanitized exporter.
MAKE_SANITIZED = $(MAKE_PARALLEL) BUILD=$(SANITIZED) CC=clang CFLAGS='$(SANITIZE)' WARNINGS='$(SANITIZED_WARNINGS)'
run-sanitized: $(BUILD)/libringprof.so
	@$(MAKE_SANITIZED) --keep-going $(SANITIZED)/ringprof-exporter $(SANITIZED)/ringprof run-units
	cp $< $(SANITIZED)/
	TEST_BUILD=$(SANITIZED) $(PYTEST) -m 'not unsanitized' $(SANITIZED_TESTS)

run-fuzz:
	@$(MAKE_SANITIZED) run-fuzzers

run-fuzzers: $(FUZZERS:=.run)

$(BUILD)/tests/%.run: $(BUILD)/tests/%
	@timeout 300 $(RUN_UNIT) $(abspath $<) 2>&1

# Inputs that a run finds stay in the build folder, beside any that crashed. The seeds are only read.
$(BUILD)/fuzz/fuzz_%.run: $(BUILD)/fuzz/fuzz_%
	@mkdir -p $<.corpus
	@$< -max_total_time=$(FUZZ_SECONDS) -timeout=60 -close_fd_mask=3 -artifact_prefix=$<. \
		$<.corpus $(wildcard tests/fuzz/$*/) >$<.log 2>&1 || { tail -n 60 $<.log; exit 1; }
	@echo "fuzz_$*: $$(tail -n 1 $<.log)"

$(UNITS): $(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(SUPPORT_OBJECTS) $(TESTED_ARCHIVES)
	$(LINK_TOOL) -lcmocka

$(AGENT_UNITS): $(BUILD)/tests/%: $(BUILD)/pic/tests/unit/%.o $(AGENT_ARCHIVES)
	$(call step,LINK)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(AGENT_LIBS) -lcmocka -lm

$(BUILD)/tests/week: $(BUILD)/obj/tests/bench/week.o $(EXPORTER_ARCHIVES)
	$(LINK_TOOL)

$(FUZZERS): $(BUILD)/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(TESTED_ARCHIVES)
	$(LINK_TOOL) -fsanitize=fuzzer

.PHONY: test test-all test-early-jdk test-backends test-incidents soak bench setup-test setup-wide
.PHONY: run-units run-jvm run-wide run-other-jdks run-sanitized run-fuzz run-fuzzers

$(BUILD)/tests/test_journal_faults: TOOL_LIBS += \
	$(foreach name,malloc calloc realloc write mkdir mkdirat rename renameat,-Wl,--wrap=$(name))
$(BUILD)/tests/test_history: TOOL_LIBS += -Wl,--wrap=renameat,--wrap=unlinkat
