# make            builds the agent, the exporter and the command into build/, and installs nothing
# make demo       profiles a small program that slows down, and says why
# make test       runs the units, and the tests on the system's JDK; docs/testing.md has the other targets
# make install    installs under PREFIX and DESTDIR; make dist writes the packages. See docs/install.md
VERSION := 0.2.0
BUILD ?= build
ARCH ?= $(shell $(CC) -dumpmachine 2>/dev/null | cut -d- -f1)
JOBS ?= $(shell nproc)
VENV := .tools/venv/bin
JAVA_HOME := $(or $(JAVA_HOME),$(patsubst %/bin/javac,%,$(realpath $(shell command -v javac))))

# A cross build takes its headers and libraries from the tree in SYSROOT.
ifdef SYSROOT
TIDY_TARGET := --target=$(ARCH)-linux-gnu --sysroot=$(abspath $(SYSROOT))
override CC += --sysroot=$(abspath $(SYSROOT))
endif

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Werror
SOURCE_FLAGS := -std=gnu11 -D_GNU_SOURCE -DRINGPROF_VERSION='"$(VERSION)"' -I. -I$(BUILD)/gen \
	-idirafter $(SYSROOT)/usr/include/libiberty
COMMON_FLAGS := $(SOURCE_FLAGS) $(WARNINGS) -MMD -MP
JNI_FLAGS := -isystem $(JAVA_HOME)/include -isystem $(JAVA_HOME)/include/linux
TIDY_FLAGS := $(TIDY_TARGET) $(SOURCE_FLAGS) $(JNI_FLAGS)

# Fortified calls are missing from musl, and the agent must load there too.
AGENT_FLAGS := -fPIC -fvisibility=hidden -fno-omit-frame-pointer -U_FORTIFY_SOURCE -ffunction-sections $(JNI_FLAGS)
# On arm64, these two would need symbols that only glibc has.
AGENT_FLAGS += $(if $(filter aarch64,$(ARCH)),-mno-outline-atomics -fno-stack-protector)
AGENT_LIBS := -lpthread -ldl -lrt
TOOL_LIBS := -Wl,--as-needed -lprotobuf-c -lcjson -lcapstone -lyaml -lminizip -lzstd -lz -lelf -llzma -liberty \
	-lunwind-generic -lunwind -lpthread -ldl -lm

# A folder named after a processor is built for that processor alone.
OTHER_ARCHES := $(filter-out $(ARCH),x86_64 aarch64)
sources = $(sort $(shell find $(1) -name '*.c' $(foreach a,$(OTHER_ARCHES),-not -path '*/$(a)/*') 2>/dev/null))
PROTOS := $(wildcard lib/formats/proto/*.proto)
PROTO_SOURCES := $(PROTOS:%.proto=$(BUILD)/gen/%.pb-c.c)

# Each layer is an archive, and they are linked from the top down, so the linker refuses a call that points up.
SHARED_LAYERS := conf schema ring base
AGENT_LAYERS := $(addprefix agent/,sources sample walk jvm base) $(SHARED_LAYERS)
LIBRARY_LAYERS := $(addprefix lib/,analysis otlp drain store formats symbols window util) $(SHARED_LAYERS)
objects = $(patsubst %.c,$(BUILD)/$(1)/%.o,$(filter-out %/main.c,$(call sources,$(2))))
AGENT_ARCHIVES := $(AGENT_LAYERS:%=$(BUILD)/pic/%.a)
EXPORTER_ARCHIVES := $(patsubst %,$(BUILD)/obj/%.a,exporter $(LIBRARY_LAYERS))
CLI_ARCHIVES := $(patsubst %,$(BUILD)/obj/%.a,cli/commands cli/common $(LIBRARY_LAYERS))
AGENT_OBJECTS := $(call objects,pic,agent)

# Opens a recipe: makes the target's folder, and prints one short line instead of the command, unless V=1.
step = $(if $(V),,@printf '%-7s%s\n' $(1) $@ && )mkdir -p $(@D) &&
LINK_TOOL = $(call step,LINK)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter-out %.a,$^) $(filter %.a,$^) $(TOOL_LIBS)

# Targets that install packages then start make anew, since only then can it find the JDK and the compiler.
MAKE_PARALLEL = $(MAKE) --no-print-directory -j$(JOBS) --output-sync
MAKE_SERIAL = $(MAKE) --no-print-directory -j1

all: $(BUILD)/libringprof.so $(BUILD)/ringprof-exporter $(BUILD)/ringprof

$(BUILD)/libringprof.so: $(call objects,pic,agent/main) $(AGENT_ARCHIVES) agent/main/exports.map
	$(call step,LINK)$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,now,-z,defs,-z,nodelete,--gc-sections \
		-Wl,--version-script=$(filter %.map,$^) -o $@ $(filter-out %.map,$^) $(AGENT_LIBS)

$(BUILD)/ringprof-exporter: $(BUILD)/obj/exporter/main.o $(EXPORTER_ARCHIVES)
	$(LINK_TOOL)

$(BUILD)/ringprof: $(BUILD)/obj/cli/main.o $(CLI_ARCHIVES)
	$(LINK_TOOL)

define archive
$(BUILD)/$(1)/$(2).a: $(call objects,$(1),$(2))
	$$(call step,AR)rm -f $$@ && $$(AR) qcs $$@ $$^
endef
$(foreach layer,$(AGENT_LAYERS),$(eval $(call archive,pic,$(layer))))
$(foreach layer,exporter cli/commands cli/common $(LIBRARY_LAYERS),$(eval $(call archive,obj,$(layer))))
$(BUILD)/obj/lib/formats.a: $(PROTO_SOURCES:.c=.o)

$(BUILD)/pic/%.o: %.c Makefile | $(BUILD)/dependencies-found
	$(call step,CC)$(CC) $(COMMON_FLAGS) $(CFLAGS) $(AGENT_FLAGS) -c -o $@ $<

$(BUILD)/obj/%.o: %.c Makefile | $(BUILD)/dependencies-found $(PROTO_SOURCES)
	$(call step,CC)$(CC) $(COMMON_FLAGS) $(CFLAGS) -c -o $@ $<

$(PROTO_SOURCES): $(BUILD)/gen/%.pb-c.c: %.proto | $(BUILD)/dependencies-found
	$(call step,PROTOC)protoc-c --c_out=$(BUILD)/gen $<

$(BUILD)/gen/%.o: $(BUILD)/gen/%.c $(PROTO_SOURCES)
	$(call step,CC)$(CC) -I$(BUILD)/gen $(CFLAGS) -c -o $@ $<

$(BUILD)/dependencies-found: packaging/dependencies
	@CC='$(CC)' packaging/install-deps --check build
	@mkdir -p $(@D) && touch $@

clean:
	rm -rf $(BUILD)

include mk/*.mk

.PHONY: all clean
.DELETE_ON_ERROR:
-include $(shell find $(BUILD)/obj $(BUILD)/pic -name '*.d' 2>/dev/null)
