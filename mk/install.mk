# make install PREFIX=/usr DESTDIR=stage. It turns nothing on, and keeps a settings file that is there already.
PREFIX ?= /usr/local
# The command whose help becomes the man pages. A cross build names one that runs here.
HELP_FROM ?= $(BUILD)/ringprof

install: all
	packaging/install-tree '$(BUILD)' '$(HELP_FROM)' '$(DESTDIR)' '$(PREFIX)'

.PHONY: install
