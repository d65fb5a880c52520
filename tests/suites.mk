# The suites, the linters and the benchmarks. docs/testing.md describes them.
.PHONY: test test-slow test-mounts test-sanitized test-threads test-stress fuzz \
	test-ship test-runner test-compile test-compile-sanitized test-compile-threads test-cluster test-real test-remote test-windows test-gpu \
	bench node-tools sanitized style tidy tidy-windows lint format

# The program that the suites run. Name another to test a copy built elsewhere.
CUDAENV ?= $(PROGRAM)
# The tests wait for servers and locks as much as they compute, so there is a worker to spare.
PYTEST_FLAGS ?= -n $(shell expr $$(nproc) + 1)
run_suite = CUDAENV_PROGRAM=$(abspath $(CUDAENV)) $(PYTEST) $(PYTEST_FLAGS) tests/$(1)

$(BUILD)/unit-tests: $(call objects,$(UNIT_SOURCES)) $(BUILD)/libcudaenv.a
	@$(CC) $(CFLAGS) -o $@ $^ $(LINK_FLAGS)

test: $(CUDAENV) $(BUILD)/unit-tests
	ASAN_OPTIONS=handle_sigill=1 $(BUILD)/unit-tests
	$(call run_suite,cli) -m 'not slow'

test-slow: $(CUDAENV)
	$(call run_suite,cli) -m slow

# In a user and mount namespace of its own, the suite may mount without being root.
test-mounts: $(CUDAENV)
	unshare --map-root-user --mount env $(call run_suite,mounts)

sanitized:
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' all $(BUILD)/sanitized/unit-tests

test-sanitized: sanitized
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' test

test-threads:
	$(MAKE) BUILD=$(BUILD)/threads CFLAGS='$(SANITIZE_THREADS)' all
	$(MAKE) CUDAENV=$(BUILD)/threads/cudaenv test-stress

test-stress: $(CUDAENV)
	$(call run_suite,stress)

FUZZ_RUNS ?= 50000

$(BUILD)/fuzzer: $(call objects,$(call sources_in,tests/fuzz)) $(BUILD)/libcudaenv.a
	@$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $^ $(LINK_FLAGS)

fuzz:
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' $(BUILD)/fuzz/fuzzer
	tests/fuzz/run $(abspath $(BUILD))/fuzz/fuzzer $(FUZZ_RUNS)

test-ship test-runner: test-%: $(CUDAENV) release
	CUDAENV_RELEASE=$(RELEASE) $(call run_suite,$*)

test-compile: $(CUDAENV)
	$(call run_suite,compile) $(if $(COMPILE_TESTS),-k '$(COMPILE_TESTS)')

test-compile-sanitized: sanitized
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' test-compile

test-compile-threads:
	$(MAKE) BUILD=$(BUILD)/threads CFLAGS='$(SANITIZE_THREADS)' test-compile

# Its tests share the engines that they start, so it has one worker.
test-cluster: PYTEST_FLAGS =
test-cluster: $(CUDAENV)
	$(call run_suite,cluster)

test-real: $(CUDAENV)
	$(call run_suite,real)

test-remote: $(CUDAENV) node-tools
	$(call run_suite,remote)

test-windows: $(CUDAENV) dist-windows
	CUDAENV_WINDOWS_ZIP=$(WINDOWS_ZIP) $(call run_suite,windows)

test-gpu: PYTEST_FLAGS =
test-gpu: $(CUDAENV)
	$(call run_suite,gpu) --capture=no

bench: $(CUDAENV)
	CUDAENV_PROGRAM=$(abspath $(CUDAENV)) $(PYTHON) -m tests.bench $(BENCH)

node-tools: tests/node/node_modules/.package-lock.json

tests/node/node_modules/.package-lock.json: tests/node/package-lock.json
	cd tests/node && npm ci --ignore-scripts --no-audit --no-fund

TIDIED ?= $(filter-out src/os/win32/% tests/windows/%,$(shell git ls-files -co --exclude-standard '*.c'))

tidy: $(patsubst %.c,$(BUILD)/%.tidy,$(TIDIED))

# The analyzer follows a function's paths for this many steps. 225000 is its own default.
ANALYZER_STEPS ?= 225000
ANALYZER_FLAGS = -Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_STEPS)

# The analyzer spends its time in large hash tables, which huge pages make faster.
$(BUILD)/%.tidy: %.c $(wildcard include/*/*/*.h include/*/*/*/*.h) .clang-tidy
	@mkdir -p $(@D)
	@GLIBC_TUNABLES=glibc.malloc.hugetlb=1 clang-tidy --quiet $< -- -fno-caret-diagnostics $(ANALYZER_FLAGS) $(TIDY_TARGET) $(COMPILE_FLAGS)
	@touch $@

tidy-windows: windows
	$(MAKE) $(CROSS) TIDY_TARGET=--target=x86_64-w64-mingw32 TIDIED='$(wildcard src/os/win32/*.c tests/windows/*.c)' tidy

style: node-tools
	scripts/lint

lint: style tidy tidy-windows
	$(MAKE) BUILD=$(BUILD)/strict CFLAGS='-O2 -Werror' all

format: node-tools
	scripts/lint --fix
