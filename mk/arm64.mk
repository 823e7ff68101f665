# make arm64 cross-builds into build/aarch64, against Debian's arm64 libraries. See docs/testing.md.
ARM64_ROOT := .tools/arm64
ARM64_BUILD := build/aarch64
ARM64 := ARCH=aarch64 CC=aarch64-linux-gnu-gcc SYSROOT=$(ARM64_ROOT)

arm64: setup-arm64
	@$(MAKE_PARALLEL) $(ARM64) BUILD=$(ARM64_BUILD) all

test-arm64: setup-test arm64
	@tests/tools/install jdks arm64-jdks
	@$(MAKE_PARALLEL) all
	packaging/check-agent $(ARM64_BUILD)/libringprof.so
	TEST_BUILD=$(BUILD) $(PYTEST) --arm64 tests/jvm/test_arm64.py

# Checks what the usual lint cannot: the files of arm64 alone, and the headers that they include.
lint-arm64: setup-arm64
	@$(MAKE_SERIAL) $(ARM64) BUILD=$(ARM64_BUILD) lint-tidy \
		FILES="$$(git ls-files --cached --others --exclude-standard '*/aarch64/*.c') agent/jvm/heap/zgc.c"

setup-arm64:
	@packaging/install-deps build arm64
	@tests/tools/install arm64

.PHONY: arm64 test-arm64 lint-arm64 setup-arm64
