# Included by the Makefile.

SIMULATED := $(BUILD)/simulated
SIMULATED_FILES := $(SIMULATED)/libcuda.so.1 \
    $(foreach major,11 12 13,$(SIMULATED)/runtime-$(major)/libcudart_static.a)
TEST_FLAGS = $(SOURCE_FLAGS) $(WARNINGS) -O1
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
PYTEST := BUILD=$(BUILD) .deps/venv/bin/python -B -m pytest -n auto -p no:cacheprovider -ra

.PHONY: simulated demo test test-setup test-unit golden test-gpu gpu-kit run-gpu-tests

simulated: $(SIMULATED_FILES)

$(SIMULATED)/libcuda.so.1: $(wildcard tests/simulated/driver*) $(LIBRARIES)
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) -fPIC -fvisibility=hidden -shared -o $@ $(filter %.c %.a,$^) \
	    $(SYSTEM_LIBRARIES) -Wl,-soname,libcuda.so.1,-Bsymbolic,--exclude-libs,ALL,--gc-sections

# Like NVIDIA's, the static one exports nothing from a program, and its inner functions have no names.
$(SIMULATED)/runtime-%/libcudart_static.a: SONAME = libcudart.so.$(subst 11,11.0,$*)
$(SIMULATED)/runtime-%/libcudart_static.a: $(wildcard tests/simulated/runtime*)
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) -DRUNTIME=$* -fPIC -fvisibility=hidden -r -o $(@D)/runtime.o $(filter %.c,$^)
	$(CC) -shared -o $(@D)/$(SONAME) $(@D)/runtime.o -ldl -Wl,-soname,$(SONAME),--default-symver
	$(OBJCOPY) --localize-hidden $(@D)/runtime.o && $(OBJCOPY) --discard-all $(@D)/runtime.o
	rm -f $@ && $(AR) rcs $@ $(@D)/runtime.o

demo: setup
	@$(MAKE) -s all simulated
	@BUILD=$(BUILD) scripts/demo

test-setup:
	@scripts/setup test && scripts/setup python

test: test-setup
	@$(MAKE) -s all simulated
	@$(MAKE) -s test-unit BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)'
	$(PYTEST) tests $(TESTS)

test-unit: $(BUILD)/unit-tests
	$<

$(BUILD)/unit-tests: $(wildcard tests/unit/*) $(LIBRARIES)
	$(CC) $(TEST_FLAGS) $(CFLAGS) -o $@ $(filter %.c %.a,$^) $(SYSTEM_LIBRARIES) -lcmocka

golden: test-setup
	@$(MAKE) -s all simulated
	$(PYTEST) tests/test_cases.py --update-golden -k test_failure

test-gpu: test-setup
	@$(MAKE) -s all simulated run-gpu-tests

gpu-kit: test-setup
	@$(MAKE) -s all simulated
	$(PYTEST) tests -rfE --only-build $(if $(ARCH),--arch $(ARCH))

run-gpu-tests: $(filter all simulated,$(MAKECMDGOALS))
	@BUILD=$(BUILD) scripts/test-gpu $(TESTS)
