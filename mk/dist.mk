# make dist writes every package to build/dist/. docs/install.md describes them.
ARCHES := x86_64 aarch64
DIST_ARCHES ?= $(sort $(ARCH) aarch64)
DIST := $(BUILD)/dist
PORTABLE := $(BUILD)/portable
KIT := .tools/portable

# Equal sources and libraries give equal packages. A source tarball's files carry the time of its commit.
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct -- . 2>/dev/null | grep . || stat -c %Y Makefile)
DIST_ENV = SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH)

PORTABLE_CFLAGS := -O2 -g -ffile-prefix-map=$(CURDIR)=.
# The old glibc's headers would turn strdup() into __strdup(), which musl lacks.
OLD_GLIBC_CFLAGS := $(PORTABLE_CFLAGS) -D__NO_STRING_INLINES
STATIC_CFLAGS := $(PORTABLE_CFLAGS) -DRINGPROF_LINK_CURL -D_FORTIFY_SOURCE=2 -fstack-protector-strong
# Each program's inputs are noted, for the test of the list of components.
DIST_LIBS := -Wl,--dependency-file=$$@.inputs,--gc-sections,--start-group $(TOOL_LIBS) -Wl,--end-group
# The linker warns of name look-ups and dlopen() in a static program: lib/otlp/libcurl.c has the cures.
STATIC_LIBS := -lcurl -lnghttp2 -lssl -lcrypto $(DIST_LIBS)
# The kit holds the libraries, so the system's are not looked for.
MAKE_PORTABLE = $(MAKE) --no-print-directory ARCH=$* BUILD=$(PORTABLE)/$* --assume-old=$(PORTABLE)/$*/dependencies-found

dist:
	@packaging/install-deps build dist $(if $(filter-out $(ARCH),$(DIST_ARCHES)),arm64)
	@$(MAKE_PARALLEL) run-dist

run-dist: $(DIST_ARCHES:%=packages-%) library-sources $(if $(wildcard .git),source-tarball)
	cd $(DIST) && sha256sum ringprof* >SHA256SUMS

empty-dist:
	@rm -rf $(DIST) && mkdir -p $(DIST)

source-tarball: empty-dist
	git archive --prefix=ringprof-$(VERSION)/ --output=$(DIST)/ringprof-$(VERSION).tar.gz HEAD

library-sources: $(DIST_ARCHES:%=portable-%) empty-dist
	$(DIST_ENV) packaging/portable/pack-sources $(VERSION) $(DIST) $(DIST_ARCHES:%=$(KIT)/%)

$(ARCHES:%=portable-%): portable-%:
	@packaging/portable/install-kit $*
	@+$(MAKE_PORTABLE) CC=$(KIT)/$*/cc-agent CFLAGS='$(OLD_GLIBC_CFLAGS)' $(PORTABLE)/$*/libringprof.so \
		$(PORTABLE)/$*/ringprof-otel.jar
	packaging/check-agent --portable $(PORTABLE)/$*/libringprof.so
	@+$(MAKE_PORTABLE) CC=$(KIT)/$*/cc-static CFLAGS='$(STATIC_CFLAGS)' TOOL_LIBS='$(STATIC_LIBS)' \
		$(PORTABLE)/$*/ringprof-exporter $(PORTABLE)/$*/ringprof
	@+$(MAKE_PORTABLE) CC=$(KIT)/$*/cc-static CFLAGS='$(STATIC_CFLAGS)' TOOL_LIBS='$(DIST_LIBS)' \
		$(addprefix $(PORTABLE)/$*/system/,ringprof ringprof-exporter ringprof-exporter-static)

# The programs of the deb and the rpm are the portable build's objects, linked anew without its libcurl and TLS.
$(BUILD)/system/ringprof $(BUILD)/system/ringprof-exporter: $(BUILD)/system/load-curl.o $(BUILD)/obj/packaging/portable/old_glibc.o
	$(call step,LINK)$(KIT)/$(ARCH)/cc-system -Wl,-z,relro,-z,now -o $@ $(filter-out %.a,$^) $(filter %.a,$^) $(TOOL_LIBS) -lrt

$(BUILD)/system/ringprof: $(BUILD)/obj/cli/main.o $(CLI_ARCHIVES)
$(BUILD)/system/ringprof-exporter: $(BUILD)/obj/exporter/main.o $(EXPORTER_ARCHIVES)

$(BUILD)/system/ringprof-exporter-static: $(BUILD)/system/no-curl.o $(BUILD)/obj/exporter/main.o $(EXPORTER_ARCHIVES)
	$(LINK_TOOL)

# Each comes before the archive that has this file's other form.
$(BUILD)/system/load-curl.o $(BUILD)/system/no-curl.o: lib/otlp/libcurl.c $(BUILD)/obj/lib/otlp/libcurl.o
	$(call step,CC)$(CC) $(COMMON_FLAGS) $(CFLAGS) -URINGPROF_LINK_CURL $(if $(filter %/no-curl.o,$@),-DRINGPROF_NO_CURL) -c -o $@ $<

$(ARCHES:%=packages-%): packages-%: portable-% portable-$(ARCH) empty-dist
	$(DIST_ENV) packaging/portable/stage $* $(PORTABLE)/$* $(PORTABLE)/$(ARCH)/ringprof $(KIT)/$* $(VERSION)
	$(DIST_ENV) packaging/portable/list-components $(VERSION) $* <$(PORTABLE)/$*/libraries \
		>$(DIST)/ringprof-$(VERSION)-linux-$*.cdx.json
	$(DIST_ENV) packaging/portable/list-components $(VERSION) $* <$(PORTABLE)/$*/system/libraries \
		>$(DIST)/ringprof-$(VERSION)-deb-rpm-$*.cdx.json
	for format in portable image; do \
		$(DIST_ENV) packaging/$$format/build $(PORTABLE)/$*/tree $(VERSION) $* $(DIST) || exit; \
	done
	for format in deb rpm; do \
		$(DIST_ENV) packaging/$$format/build $(PORTABLE)/$*/system/tree $(VERSION) $* $(DIST) || exit; \
	done

test-dist: setup-test
	@packaging/install-deps dist-test
	@tests/tools/install jdks go
	@$(MAKE_SERIAL) dist
	TEST_BUILD=$(BUILD) $(PYTEST) --dist=load tests/dist/test_*.py

# The first run takes minutes to make the roots, and the packages of the earlier release.
test-debian: setup-test
	@packaging/install-deps roots
	@$(MAKE_SERIAL) dist DIST_ARCHES=$(ARCH)
	TEST_BUILD=$(BUILD) $(VENV)/python -m pytest --quiet $(PYTEST_FLAGS) tests/dist/debian

.PHONY: dist run-dist empty-dist source-tarball library-sources test-dist test-debian
.PHONY: $(ARCHES:%=portable-%) $(ARCHES:%=packages-%)
