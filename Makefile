VERSION := 0.3.0
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
PROTOC_C ?= protoc-c
# The system's own Python, for which scripts/install-deps installs pytest. One that pyenv or conda
# put first on PATH lacks those packages.
PYTHON ?= /usr/bin/python3
PYTEST ?= $(PYTHON) -m pytest
# What the slower suites and the bundles download, kept between runs.
DATA := $(abspath $(or $(CUDAENV_TEST_DATA),build/test-data))

ifneq ($(findstring mingw,$(shell $(CC) -dumpmachine 2>/dev/null)),)
OS_LAYER := win32
PROGRAM := $(BUILD)/cudaenv.exe
OS_FLAGS := -D_WIN32_WINNT=0x0A00 -D_POSIX_C_SOURCE=200809L
OS_OBJECTS := $(BUILD)/manifest.o
OS_LIBRARIES := -static-libgcc -Wl,-Bstatic -lpthread -Wl,--stack,8388608
else
OS_LAYER := posix
PROGRAM := $(BUILD)/cudaenv
OS_LIBRARIES := -pthread -ldl
endif

# libarchive, libcurl, expat and protobuf-c are loaded at run time, so only their headers are needed.
LIBRARIES := libcrypto jansson sqlite3 libzstd libdeflate
LIBRARY_CFLAGS ?= $(shell $(PKG_CONFIG) --cflags $(LIBRARIES) libarchive libcurl expat libprotobuf-c)
LIBRARY_LIBS ?= $(shell $(PKG_CONFIG) --libs $(LIBRARIES))
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wformat=2
COMPILE_FLAGS = -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DCE_VERSION='"$(VERSION)"' -pthread \
	$(OS_FLAGS) -Iinclude -Isrc -isystem $(BUILD) $(LIBRARY_CFLAGS) $(WARNINGS) $(CPPFLAGS)
LINK_FLAGS = $(LDFLAGS) $(LIBRARY_LIBS) $(OS_LIBRARIES)
# A report needs only the lines, and more debug information makes the build a quarter slower.
# Undefined behaviour traps, and ASan reports the line. UBSan's own reports need tables that double
# the time to start the program, which the tests do many thousand times.
SANITIZE := -O1 -g1 -fsanitize=address,undefined -fsanitize-undefined-trap-on-error \
	-fno-omit-frame-pointer
SANITIZE_THREADS := -O1 -g1 -fsanitize=thread

sources_in = $(sort $(wildcard $(addprefix $(1)/,*.c */*.c */*/*.c */*/*/*.c)))
CLI_SOURCES := $(call sources_in,src/cli)
LIBRARY_SOURCES := $(filter-out src/cli/% src/os/%,$(call sources_in,src)) \
	$(call sources_in,src/os/$(OS_LAYER))
UNIT_SOURCES := $(call sources_in,tests/unit)
EMBEDDED := $(sort $(wildcard manifests/*.tsv selftest-kernels/* src/compile/report/page.*))
objects = $(patsubst %.c,$(BUILD)/%.o,$(1))

.PHONY: all deps demo clean
.DELETE_ON_ERROR:

all: $(PROGRAM)

deps:
	scripts/install-deps

# "make -j deps test" must not compile before the packages are there.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

$(PROGRAM): $(call objects,$(CLI_SOURCES)) $(OS_OBJECTS) $(BUILD)/libcudaenv.a
	@echo "LINK $@"
	@$(CC) $(CFLAGS) -o $@ $^ $(LINK_FLAGS)

$(BUILD)/libcudaenv.a: $(call objects,$(LIBRARY_SOURCES)) $(BUILD)/embedded.o $(BUILD)/reapi.pb-c.o
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/%.o: %.c Makefile | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(COMPILE_FLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/embedded.o: $(EMBEDDED) scripts/embed include/cudaenv/base/embedded.h | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@scripts/embed $(EMBEDDED) >$(BUILD)/embedded.c
	@$(CC) $(COMPILE_FLAGS) $(CFLAGS) -c -o $@ $(BUILD)/embedded.c

$(BUILD)/reapi.pb-c.h: src/compile/cluster/reapi.proto | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@$(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/reapi.pb-c.o: $(BUILD)/reapi.pb-c.h
	@$(CC) $(COMPILE_FLAGS) $(CFLAGS) -w -c -o $@ $(BUILD)/reapi.pb-c.c

CLUSTER_SOURCES := $(call sources_in,src/compile/cluster)
$(call objects,$(CLUSTER_SOURCES)) $(CLUSTER_SOURCES:%.c=$(BUILD)/%.tidy): $(BUILD)/reapi.pb-c.h

$(BUILD)/manifest.o: src/os/win32/cudaenv.manifest | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@echo '1 24 "$<"' | $(TOOL_PREFIX)windres -O coff -o $@

-include $(patsubst %.o,%.d,$(call objects,$(CLI_SOURCES) $(LIBRARY_SOURCES) $(call sources_in,tests)))

demo: $(PROGRAM)
	$(PROGRAM) install 12.2 --profile compiler
	$(PROGRAM) exec 12.2 -- nvcc -o $(BUILD)/hello docs/hello.cu
	$(BUILD)/hello

clean:
	rm -rf $(BUILD)

include scripts/ship.mk tests/suites.mk
