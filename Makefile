# make            build/libgpushim.so and build/gpushim; downloads nothing
# make install    under PREFIX (/usr/local) and DESTDIR; `make uninstall` undoes it
# make dist       a tarball and a wheel for glibc 2.17, in build/dist; CPU=aarch64 cross-builds
# make setup      install what `make` needs
# make demo       show three failures, on the GPU if there is one
# make test       the unit tests, and the cases on a simulated driver
# make test-all   everything that needs no GPU
# make test-gpu   the same programs on a real GPU
# See tests/README.md for more.

BUILD ?= build
CFLAGS ?= -O2 -g
OBJCOPY ?= objcopy
PYTHON ?= python3
ifndef CUDA_INCLUDE
CUDA_INCLUDE := $(shell scripts/setup headers)
endif

CPU := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
JOBS = $(if $(findstring jobserver,$(MAKEFLAGS)),,-j$(shell nproc))
GENERATED := $(BUILD)/generated
WARNINGS := -Wall -Wextra -Wno-unused-parameter -Wshadow -Wconversion $(if $(WERROR),-Werror)
# CUDA's directory comes before any other that has its headers, but never before the C library's.
CUDA_HEADERS = $(if $(filter /usr/include,$(CUDA_INCLUDE)),-idirafter,-isystem) '$(CUDA_INCLUDE)'
SOURCE_FLAGS = -std=gnu11 -D_GNU_SOURCE -iquote shim -iquote $(GENERATED) $(CUDA_HEADERS)
COMPILE = $(CC) $(SOURCE_FLAGS) $(WARNINGS) -fPIC -fvisibility=hidden -ffunction-sections \
          -fdata-sections -fasynchronous-unwind-tables -MMD -MP $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

sources_in = $(sort $(shell find $(1:%=shim/%) -name '*.c'))
objects_in = $(patsubst shim/%.c,$(BUILD)/objects/%.o,$(call sources_in,$(1)))
CHECKS := $(sort $(basename $(notdir $(call sources_in,checks))))
EVENT_KINDS := $(sort $(basename $(notdir $(call sources_in,events))))
CORE := $(call objects_in,base api image system record report evidence fixes checks engine) \
        $(BUILD)/objects/system/os/own_stack.o $(BUILD)/objects/system/stacks/registers.o $(GENERATED)/api_tables.o
LIBRARY_ONLY := $(call objects_in,events intercept process) $(BUILD)/objects/intercept/routes/$(CPU).o \
        $(GENERATED)/driver_wrappers.o $(GENERATED)/runtime_wrappers.o
CLI := $(call objects_in,cli)
LISTS := $(addprefix $(GENERATED)/,diagnoses.h check_list.h event_list.h)
LIBRARIES := $(BUILD)/libcore.a $(BUILD)/libbacktrace.a $(BUILD)/libunwinder.a
SYSTEM_LIBRARIES := -l:libzstd.a -l:liblz4.a -l:libiberty.a -ldl -lpthread
COMMAND_LIBRARIES := -l:libyajl_s.a -l:libarchive.a -l:libz.a -l:liblzma.a -l:libbz2.a

.PHONY: all help setup needs clean library-tables
.DELETE_ON_ERROR:

all: $(BUILD)/libgpushim.so $(BUILD)/gpushim

help:
	@sed -n '/^$$/q; s/^# //p' Makefile

setup:
	@scripts/setup build

needs:
	@CC='$(CC)' CUDA_INCLUDE='$(CUDA_INCLUDE)' scripts/setup check

clean:
	rm -rf $(BUILD)

# Needs the headers of cuBLAS, cuDNN and the others; the build itself does not.
library-tables:
	$(PYTHON) -B scripts/generate/library_signatures.py '$(CUDA_INCLUDE)' shim/api/libraries

# Lazy binding keeps start-up cheap for the many processes that never use CUDA.
$(BUILD)/libgpushim.so: $(LIBRARY_ONLY) $(LIBRARIES) shim/intercept/routes/exports.map \
    scripts/finish_library.py
	$(CC) -shared -o $@ $(CFLAGS) $(LDFLAGS) $(LIBRARY_ONLY) $(LIBRARIES) $(SYSTEM_LIBRARIES) \
	    -Wl,-soname,libgpushim.so,--version-script=shim/intercept/routes/exports.map,--exclude-libs,ALL \
	    -Wl,--gc-sections,--as-needed,-z,defs,-z,nodelete,-z,lazy
	$(PYTHON) -B scripts/finish_library.py $@

$(BUILD)/gpushim: $(CLI) $(LIBRARIES)
	$(CC) -o $@ $(CFLAGS) $(LDFLAGS) $^ $(COMMAND_LIBRARIES) $(SYSTEM_LIBRARIES) -Wl,--gc-sections

$(BUILD)/libcore.a: $(CORE)
	rm -f $@ && $(AR) qcs $@ $^

# See symbolize_only_named_file.
$(BUILD)/libbacktrace.a: | $(GENERATED)/api_list.h
	$(OBJCOPY) --redefine-sym dl_iterate_phdr=symbolize_only_named_file \
	    "$$($(CC) -print-file-name=libbacktrace.a)" $@

# See unwind_find_object.
$(BUILD)/libunwinder.a: | $(GENERATED)/api_list.h
	$(OBJCOPY) --redefine-sym _dl_find_object=unwind_find_object \
	    "$$($(CC) -print-file-name=libgcc_eh.a)" $@

$(BUILD)/objects/cli/enable/files.o: $(wildcard scripts/gpushim_*.py)

# clang does not look in GCC's own directory, and cannot read the other headers there.
$(BUILD)/objects/system/stacks/symbolize.o: $(GENERATED)/backtrace.h
$(GENERATED)/backtrace.h: | $(GENERATED)/api_list.h
	cp "$$(dirname "$$($(CC) -print-file-name=libbacktrace.a)")/include/backtrace.h" $@

$(BUILD)/objects/%.o: shim/%.c | $(GENERATED)/api_list.h $(LISTS)
	@mkdir -p $(@D)
	$(COMPILE)

$(BUILD)/objects/%.o: shim/%.S $(GENERATED)/api_list.h
	@mkdir -p $(@D)
	$(COMPILE)

$(GENERATED)/%.o: $(GENERATED)/%.c | $(LISTS)
	$(COMPILE)

$(addprefix $(GENERATED)/,api_tables.c api_views.h driver_wrappers.c runtime_wrappers.c): \
    $(GENERATED)/api_list.h ;
$(GENERATED)/api_list.h: shim/api/calls.txt $(wildcard shim/api/libraries.txt shim/api/libraries/* scripts/generate/*.py) | needs
	@mkdir -p $(@D)
	$(PYTHON) -B scripts/generate/api.py '$(CC)' '$(CUDA_INCLUDE)' $< $(@D)

# The list changes far less often than its page, and nearly everything includes it.
$(GENERATED)/diagnoses.h: $(GENERATED)/explanations.inc
	@cmp -s $@.new $@ || cp $@.new $@
$(GENERATED)/explanations.inc: man/gpushim-diagnoses.7 scripts/generate/diagnoses.py | needs
	@mkdir -p $(@D)
	$(PYTHON) -B scripts/generate/diagnoses.py $< $(@D)

# Each list is rewritten only if it has changed, since much includes it.
write_list = mkdir -p $(@D) && echo '\#define $(1)(X) ${2:%=X(%)}' >$@.new && { cmp -s $@.new $@ || cp $@.new $@; }
$(GENERATED)/check_list.h: shim/checks $(wildcard shim/checks/*/)
	@$(call write_list,CHECKS,$(CHECKS))
$(GENERATED)/event_list.h: shim/events
	@$(call write_list,EVENT_KINDS,$(EVENT_KINDS))

include scripts/install.mk tests/rules.mk

-include $(CORE:.o=.d) $(LIBRARY_ONLY:.o=.d) $(CLI:.o=.d)
