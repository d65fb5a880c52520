VERSION := 0.1.0
BUILD ?= build
OS_LAYER ?= posix
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
PYTEST ?= pytest

# libcurl is loaded at run time, so only its headers are needed here.
LIBRARIES := libarchive libcrypto jansson sqlite3 libzstd
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wformat=2
COMPILE_FLAGS = -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DCE_VERSION='"$(VERSION)"' -pthread \
	-Iinclude $(shell $(PKG_CONFIG) --cflags $(LIBRARIES) libcurl) $(WARNINGS) $(CPPFLAGS)
LINK_FLAGS = -pthread $(LDFLAGS) $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -ldl
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

CLI_SOURCES := $(sort $(shell find src/cli -name '*.c'))
LIBRARY_SOURCES := $(sort $(shell find src -name '*.c' -not -path 'src/cli/*' -not -path 'src/os/*') \
	$(wildcard src/os/$(OS_LAYER)/*.c))
UNIT_SOURCES := $(sort $(wildcard tests/unit/*.c))
EMBEDDED := $(sort $(wildcard manifests/*.tsv selftest-kernels/*))
objects = $(patsubst %.c,$(BUILD)/%.o,$(1))

.PHONY: all deps demo test test-sanitized test-real test-remote test-gpu node-tools lint format bench clean
.DELETE_ON_ERROR:

all: $(BUILD)/cudaenv

deps:
	scripts/install-deps

# "make -j deps test" must not compile before the packages are there.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

$(BUILD)/cudaenv: $(call objects,$(CLI_SOURCES)) $(BUILD)/libcudaenv.a
	$(CC) $(CFLAGS) -o $@ $^ $(LINK_FLAGS)

$(BUILD)/unit-tests: $(call objects,$(UNIT_SOURCES)) $(BUILD)/libcudaenv.a
	$(CC) $(CFLAGS) -o $@ $^ $(LINK_FLAGS)

$(BUILD)/libcudaenv.a: $(call objects,$(LIBRARY_SOURCES)) $(BUILD)/embedded.o
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/%.o: %.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(COMPILE_FLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/embedded.o: $(EMBEDDED) scripts/embed include/cudaenv/embedded.h | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@scripts/embed $(EMBEDDED) >$(BUILD)/embedded.c
	@$(CC) $(COMPILE_FLAGS) $(CFLAGS) -c -o $@ $(BUILD)/embedded.c

-include $(patsubst %.o,%.d,$(call objects,$(CLI_SOURCES) $(LIBRARY_SOURCES) $(UNIT_SOURCES)))

demo: $(BUILD)/cudaenv
	$(BUILD)/cudaenv install 12.2 --profile compiler
	$(BUILD)/cudaenv exec 12.2 -- nvcc -o $(BUILD)/hello docs/hello.cu
	$(BUILD)/hello

# The program that the suites run. Name another to test a copy built elsewhere.
CUDAENV ?= $(BUILD)/cudaenv
run_suite = CUDAENV_PROGRAM=$(abspath $(CUDAENV)) $(PYTEST) $(PYTEST_FLAGS) tests/$(1)

test: $(CUDAENV) $(BUILD)/unit-tests
	$(BUILD)/unit-tests
	$(call run_suite,cli)

test-sanitized:
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' test

test-real: $(CUDAENV)
	$(call run_suite,real)

test-remote: $(CUDAENV)
	$(call run_suite,remote)

node-tools: tests/node/node_modules/.package-lock.json

tests/node/node_modules/.package-lock.json: tests/node/package-lock.json
	cd tests/node && npm ci --ignore-scripts --no-audit --no-fund

test-gpu: $(CUDAENV)
	$(call run_suite,gpu) --capture=no

bench: $(CUDAENV)
	CUDAENV_PROGRAM=$(abspath $(CUDAENV)) python3 -m tests.bench $(BENCH)

lint: node-tools
	$(MAKE) BUILD=$(BUILD)/strict CFLAGS='-O2 -Werror' all
	scripts/lint $(COMPILE_FLAGS)

format: node-tools
	scripts/lint --fix

clean:
	rm -rf $(BUILD)
