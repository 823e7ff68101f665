# The agent's native step needs no JVM, so a unit links it.
$(BUILD)/tests/test_native_step: $(filter $(BUILD)/pic/agent/walk/native/% $(BUILD)/pic/agent/base/guard/% \
	%/agent/base/pages.o,$(AGENT_OBJECTS))

# The ELF fuzzer starts from small libraries: one with symbols, and one with MiniDebugInfo and a debug link.
ELF_SEED := $(BUILD)/fuzz/fuzz_elf.corpus/seed
$(BUILD)/fuzz/fuzz_elf.run: | $(ELF_SEED)

$(ELF_SEED):
	@mkdir -p $(@D)
	@echo 'int rand(void); int _ZN4shop4cartEv(void) { return rand() + 1; }' | \
		$(CC) -shared -fPIC -nostdlib -Wl,--build-id,-z,noseparate-code,-z,norelro -x c -o $@ -
	@xz --keep --force $@
	@objcopy --strip-all --add-gnu-debuglink=$@ --add-section .gnu_debugdata=$@.xz $@ $@.stripped
