VERSION := 0.1.0
BUILD ?= build
ARCH ?= $(shell $(CC) -dumpmachine | cut -d- -f1)
JOBS ?= $(shell nproc)
VENV := .tools/venv/bin
JAVA_HOME ?= $(patsubst %/bin/javac,%,$(realpath $(shell command -v javac)))

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Werror
SOURCE_FLAGS := -std=gnu11 -D_GNU_SOURCE -DRINGPROF_VERSION='"$(VERSION)"' -I. -I$(BUILD)/gen
COMMON_FLAGS := $(SOURCE_FLAGS) $(WARNINGS) -MMD -MP
JNI_FLAGS := -isystem $(JAVA_HOME)/include -isystem $(JAVA_HOME)/include/linux
TIDY_FLAGS := $(SOURCE_FLAGS) $(JNI_FLAGS)

# Fortified calls are missing from musl, and the agent must load there too.
AGENT_FLAGS := -fPIC -fvisibility=hidden -fno-omit-frame-pointer -U_FORTIFY_SOURCE -ffunction-sections $(JNI_FLAGS)
AGENT_LIBS := -lpthread -ldl -lrt
TOOL_LIBS := -Wl,--as-needed -lprotobuf-c -lcjson -lzstd -lz -lelf -liberty -lunwind-generic -lunwind -lpthread -ldl -lm

# A folder named after a processor is built for that processor alone.
OTHER_ARCHES := $(filter-out $(ARCH),x86_64 aarch64)
sources = $(sort $(shell find $(1) -name '*.c' $(foreach a,$(OTHER_ARCHES),-not -path '*/$(a)/*') 2>/dev/null))
PROTOS := $(wildcard exporter/proto/*.proto)
PROTO_SOURCES := $(PROTOS:%.proto=$(BUILD)/gen/%.pb-c.c)

AGENT_OBJECTS := $(patsubst %.c,$(BUILD)/pic/%.o,$(call sources,agent ring conf))
CORE_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out %/main.c,$(call sources,ring conf exporter cli))) \
	$(PROTO_SOURCES:.c=.o)
UNITS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/test_*.c))

all: $(BUILD)/libringprof.so $(BUILD)/ringprof-exporter $(BUILD)/ringprof

$(BUILD)/libringprof.so: $(AGENT_OBJECTS) agent/exports.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,now,-z,defs,-z,nodelete,--gc-sections,--version-script=agent/exports.map \
		-o $@ $(AGENT_OBJECTS) $(AGENT_LIBS)

$(BUILD)/libcore.a: $(CORE_OBJECTS)
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/ringprof-exporter: $(BUILD)/obj/exporter/main.o $(BUILD)/libcore.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)

$(BUILD)/ringprof: $(BUILD)/obj/cli/main.o $(BUILD)/libcore.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)

$(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/libcore.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS) -lcmocka

$(BUILD)/pic/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) $(CFLAGS) $(AGENT_FLAGS) -c -o $@ $<

$(BUILD)/obj/%.o: %.c | $(PROTO_SOURCES)
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/gen/%.pb-c.c: %.proto
	@mkdir -p $(@D)
	protoc-c --c_out=$(BUILD)/gen $<

$(BUILD)/gen/%.o: $(BUILD)/gen/%.c | $(PROTO_SOURCES)
	$(CC) -I$(BUILD)/gen $(CFLAGS) -c -o $@ $<

clean:
	rm -rf $(BUILD)

include mk/*.mk

.PHONY: all clean
.SECONDARY:
-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
