# Included by the Makefile.

PREFIX ?= /usr/local
# Not every shell expands the ~ in PREFIX=~/.local.
ROOT = $(DESTDIR)$(if $(filter ~ ~/%,$(firstword $(PREFIX))),$(PREFIX:~%=$(HOME)%),$(PREFIX))
# Each is where it goes, and where it comes from. The command finds the library by ../lib.
PROGRAMS := bin/gpushim:$(BUILD)/gpushim lib/libgpushim.so:$(BUILD)/libgpushim.so
DATA := share/bash-completion/completions/gpushim:scripts/completion.bash \
    $(foreach page,$(wildcard man/*),share/man/man$(subst .,,$(suffix $(page)))/$(notdir $(page)):$(page))

RELEASE = $(BUILD)/release-$(CPU)
# A release must know all that today's drivers can say, whichever toolkit is installed here.
RELEASE_HEADERS = $(shell scripts/setup newest-headers)
RELEASE_MAKE = $(MAKE) -s $(JOBS) BUILD=$(RELEASE) CC='$(CURDIR)/.deps/sysroot-$(CPU)/cc' \
    CUDA_INCLUDE='$(RELEASE_HEADERS)' \
    OBJCOPY=$(CPU)-linux-gnu-objcopy AR=$(CPU)-linux-gnu-ar CFLAGS=-O2 LDFLAGS=-Wl,--strip-debug

.PHONY: install uninstall release dist

install: all
	@for file in $(PROGRAMS); do install -vD "$${file#*:}" "$(ROOT)/$${file%%:*}" || exit; done
	@for file in $(DATA); do install -vD -m 644 "$${file#*:}" "$(ROOT)/$${file%%:*}" || exit; done

uninstall:
	@for file in $(PROGRAMS) $(DATA); do rm -fv "$(ROOT)/$${file%%:*}" || exit; done

# Objects do not depend on system headers, so other headers need a fresh start.
release:
	@scripts/sysroot $(CPU)
	@grep -sqxF '$(RELEASE_HEADERS)' $(RELEASE)/headers || \
	    { rm -rf $(RELEASE) && mkdir -p $(RELEASE) && echo '$(RELEASE_HEADERS)' >$(RELEASE)/headers; }
	+@$(RELEASE_MAKE) all

dist: release
	@rm -rf $(RELEASE)/tree
	+@$(RELEASE_MAKE) install DESTDIR= PREFIX=$(RELEASE)/tree >/dev/null
	@scripts/package $(CPU) $(RELEASE)/tree $(BUILD)/dist
