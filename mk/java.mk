# The class that the agent carries, and the jar that tells it of spans. They need only the JDK. See docs/formats.md.
JAVA := $(BUILD)/java
JAVA_8 = $(if $(wildcard $(JAVA_HOME)/lib/tools.jar),-source 8 -target 8,--release 8)
# Newer JDKs give notice that Java 8 is an old target.
JAVAC = $(JAVA_HOME)/bin/javac -J-XX:TieredStopAtLevel=1 $(JAVA_8) -encoding UTF-8 -proc:none -Xlint:all,-options -Werror

CONTEXT_CLASS := $(JAVA)/agent/ringprof/agent/ThreadContext.class
JAR_SOURCES := $(wildcard otel/src/ringprof/otel/*.java)

all: $(BUILD)/ringprof-otel.jar

$(CONTEXT_CLASS): agent/sources/trace/ThreadContext.java | $(BUILD)/dependencies-found
	$(call step,JAVAC)$(JAVAC) -cp $(JAVA)/agent -d $(JAVA)/agent $<

$(BUILD)/pic/agent/sources/trace/trace.o: $(CONTEXT_CLASS)
$(BUILD)/pic/agent/sources/trace/trace.o: AGENT_FLAGS += -Wa,-I$(JAVA)/agent

# Sorted, of one date and with a manifest of our own, so that equal sources give an equal jar.
$(BUILD)/ringprof-otel.jar: $(JAR_SOURCES) $(shell find otel/META-INF otel/declarations -type f) $(CONTEXT_CLASS)
	$(call step,JAR)rm -rf $(JAVA)/jar && mkdir $(JAVA)/jar && cp -r otel/META-INF $(JAVA)/jar/ && \
		$(JAVAC) -cp $(JAVA)/agent -sourcepath otel/declarations -implicit:none -d $(JAVA)/jar $(JAR_SOURCES) && \
		cd $(JAVA)/jar && echo 'Implementation-Version: $(VERSION)' >>META-INF/MANIFEST.MF && \
		find . -type f -exec touch -t 200001010000 {} + && \
		$(JAVA_HOME)/bin/jar cfM $(abspath $@) $$(find META-INF ringprof -type f | LC_ALL=C sort)

lint: lint-java

# The compiler is the linter.
lint-java: $(BUILD)/ringprof-otel.jar

.PHONY: lint-java
