# make demo profiles a small program in which something goes wrong, and lets ringprof explain say what.
DEMO := $(BUILD)/demo
DEMO_SECONDS ?= 8

demo:
	@packaging/install-deps build
	@$(MAKE_PARALLEL) all
	@$(MAKE_SERIAL) run-demo

run-demo: all
	@rm -rf $(DEMO)
	@demo/run $(BUILD)/ringprof $(JAVA_HOME) $(DEMO) $(DEMO_SECONDS)

.PHONY: demo run-demo
