# The class-file rewriter needs no JVM, so a unit and a fuzzer link it.
$(BUILD)/tests/test_class_rewrite $(BUILD)/fuzz/fuzz_class_file: \
	$(filter $(BUILD)/pic/agent/probe/java/classfile/%,$(AGENT_OBJECTS))

CLASS_SEED := $(BUILD)/fuzz/fuzz_class_file.corpus/Intricate.class
$(BUILD)/fuzz/fuzz_class_file.run: | $(CLASS_SEED)

$(CLASS_SEED): tests/jvm/programs/Intricate.java
	@mkdir -p $(@D)
	@$(JAVA_HOME)/bin/javac -g -d $(@D) $<
