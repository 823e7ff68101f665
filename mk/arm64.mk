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

# The units start cc and binutils themselves, and look for libjvm beside javac, so those of arm64 go first on the PATH.
# test_delivery is only built, since the tree has no libcurl to run.
ARM64_PATH := $(abspath $(ARM64_BUILD))/path
test-arm64-units: setup-arm64
	@rm -rf $(ARM64_PATH) && mkdir -p $(ARM64_PATH)
	@for tool in nm objcopy objdump readelf strip; do \
		ln -s "$$(command -v aarch64-linux-gnu-$$tool)" $(ARM64_PATH)/$$tool; done
	@ln -s $(abspath $(ARM64_ROOT))/usr/lib/jvm/java-17-openjdk-arm64/bin/java $(ARM64_PATH)/javac
	@printf '#!/bin/sh\nexec aarch64-linux-gnu-gcc --sysroot=%s "$$@"\n' $(abspath $(ARM64_ROOT)) >$(ARM64_PATH)/cc
	@chmod +x $(ARM64_PATH)/cc
	@$(MAKE_PARALLEL) --keep-going $(ARM64) BUILD=$(ARM64_BUILD) $(ARM64_BUILD)/tests/test_delivery \
		$(patsubst $(BUILD)/%,$(ARM64_BUILD)/%.run,$(filter-out %/test_delivery,$(UNITS) $(AGENT_UNITS))) \
		RUN_UNIT='env PATH=$(ARM64_PATH):$(PATH) qemu-aarch64 -L $(abspath $(ARM64_ROOT))'

# Checks what the usual lint cannot: the files of arm64 alone, and the headers that they include.
lint-arm64: setup-arm64
	@$(MAKE_SERIAL) $(ARM64) BUILD=$(ARM64_BUILD) lint-tidy \
		FILES="$$(git ls-files --cached --others --exclude-standard '*/aarch64/*.c') agent/jvm/heap/zgc.c"

setup-arm64:
	@packaging/install-deps build arm64
	@tests/tools/install arm64

.PHONY: arm64 test-arm64 test-arm64-units lint-arm64 setup-arm64
