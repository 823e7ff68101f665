# Profiles javac while it compiles the tests' programs over and over.
DEMO := $(BUILD)/demo
DEMO_SECONDS ?= 8

demo:
	@packaging/install-deps build
	@$(MAKE_PARALLEL) all
	@$(MAKE_SERIAL) run-demo

run-demo: all
	@rm -rf $(DEMO) && mkdir -p $(DEMO)/classes
	@$(JAVA_HOME)/bin/javac -d $(DEMO) tests/jvm/programs/Recompile.java
	$(BUILD)/ringprof run service.name=javac window=5s store.dir=$(abspath $(DEMO))/store -- \
		$(JAVA_HOME)/bin/java -cp $(DEMO) Recompile $(DEMO_SECONDS) -d $(DEMO)/classes tests/jvm/programs/*.java

.PHONY: demo run-demo
