# The class-file rewriter needs no JVM, so a unit and a fuzzer link it.
$(BUILD)/tests/test_class_rewrite $(BUILD)/fuzz/fuzz_class_file: \
	$(filter $(BUILD)/pic/agent/sources/probe/java/classfile/%,$(AGENT_OBJECTS))

CLASS_SEED := $(BUILD)/fuzz/fuzz_class_file.corpus/Intricate.class
$(BUILD)/fuzz/fuzz_class_file.run: | $(CLASS_SEED)

$(CLASS_SEED): tests/jvm/programs/Intricate.java
	@mkdir -p $(@D)
	@$(JAVA_HOME)/bin/javac -g -d $(@D) $<

# So does the reading of the JVM's log lines and arguments.
$(BUILD)/tests/test_event_text $(BUILD)/fuzz/fuzz_log_lines: $(filter $(BUILD)/pic/agent/sources/events/text/%,$(AGENT_OBJECTS))
