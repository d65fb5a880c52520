# Installing and packaging. docs/installing.md describes the targets.
.PHONY: install uninstall deb dist dist-arm windows dist-windows release

PREFIX ?= /usr/local
# Only bash expands the tilde in PREFIX=~/.local.
override PREFIX := $(patsubst ~/%,$(HOME)/%,$(PREFIX))
SHARE = $(DESTDIR)$(PREFIX)/share
COMPLETIONS := bash:bash-completion/completions/cudaenv zsh:zsh/site-functions/_cudaenv \
	fish:fish/vendor_completions.d/cudaenv.fish
MANUAL = $(foreach page,$(notdir $(wildcard man/*)),$(page):man/man$(subst .,,$(suffix $(page)))/$(page))

install: $(PROGRAM)
	install -D -m 755 $(PROGRAM) "$(DESTDIR)$(PREFIX)/bin/$(notdir $(PROGRAM))"
	@for each in $(MANUAL); do install -D -m 644 "man/$${each%:*}" "$(SHARE)/$${each#*:}" || exit; done
	@for each in $(COMPLETIONS); do \
		$(PROGRAM) completions "$${each%:*}" >$(BUILD)/completion.$$$$ && \
		install -D -m 644 $(BUILD)/completion.$$$$ "$(SHARE)/$${each#*:}" && \
		rm $(BUILD)/completion.$$$$ || exit; done
	@for file in LICENSE $(wildcard *.md docs/*.* docs/*/*); do \
		install -D -m 644 $$file "$(SHARE)/doc/cudaenv/$$file" || exit; done

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/$(notdir $(PROGRAM))"
	@for each in $(MANUAL) $(COMPLETIONS); do rm -f "$(SHARE)/$${each#*:}"; done
	rm -rf "$(SHARE)/doc/cudaenv"

deb: $(PROGRAM)
	rm -rf $(BUILD)/deb
	$(MAKE) install PREFIX=/usr DESTDIR=$(BUILD)/deb
	scripts/make-deb $(BUILD)/deb $(VERSION) $(BUILD)

# A Linux bundle is built with conda-forge's compiler for glibc 2.17, for the processor DIST_ARCH.
DIST_ARCH ?= $(shell uname -m)
DIST_CFLAGS ?= -O2
CONDA_PLATFORM = linux-$(patsubst x86_%,%,$(DIST_ARCH))
DIST_COMPILER = $(DATA)/compiler-$(CONDA_PLATFORM)
DIST_TOOLS = $(DIST_COMPILER)/bin/$(DIST_ARCH)-conda-linux-gnu-
DIST_LIBRARIES = $(DATA)/libraries-$(CONDA_PLATFORM)
DIST_BUILD = $(BUILD)/bundle-$(DIST_ARCH)
BUNDLE = $(abspath $(BUILD))/cudaenv-$(VERSION)-linux-$(DIST_ARCH)
# What the program links against, by the names that conda-forge gives them on Linux and on Windows.
DIST_LINKED := crypto jansson sqlite3 zstd deflate
WINDOWS_LINKED := libcrypto.lib deflate.lib sqlite3.lib zstd.lib libjansson.a

# The native program prints the completions, since one for another processor cannot run here.
dist: $(PROGRAM)
	test -x $(DIST_COMPILER)/bin/patchelf || micromamba create -qy -p $(DIST_COMPILER) \
		-c conda-forge gcc_impl_$(CONDA_PLATFORM)=14 sysroot_$(CONDA_PLATFORM)=2.17 patchelf
	scripts/bundle-libraries $(CONDA_PLATFORM) $(DIST_TOOLS)gcc $(DIST_LIBRARIES)
	$(MAKE) all BUILD=$(DIST_BUILD) CC=$(DIST_TOOLS)gcc AR=$(DIST_TOOLS)ar CFLAGS='$(DIST_CFLAGS) -s' \
		CPPFLAGS=-DCE_BUNDLED LIBRARY_CFLAGS='-isystem $(DIST_LIBRARIES)/conda/include' \
		LIBRARY_LIBS='-L$(DIST_LIBRARIES)/conda/lib $(addprefix -l,$(DIST_LINKED))' \
		LDFLAGS=-Wl,-rpath-link,$(DIST_LIBRARIES)/conda/lib
	rm -rf $(BUNDLE)
	$(MAKE) install PREFIX=$(BUNDLE)
	cp $(DIST_BUILD)/cudaenv $(BUNDLE)/bin/cudaenv
	STRIP=$(DIST_TOOLS)strip PATCHELF=$(DIST_COMPILER)/bin/patchelf \
		scripts/bundle $(BUNDLE) $(DIST_LIBRARIES)/conda/lib $(BUNDLE).tar.gz \
		libarchive.so.13 libcurl.so.4 libexpat.so.1 libprotobuf-c.so.1

dist-arm: $(PROGRAM)
	$(MAKE) dist DIST_ARCH=aarch64

MINGW := x86_64-w64-mingw32-
WINDOWS_LIBRARIES := $(DATA)/libraries-win-64/conda/Library
WINDOWS_ZIP := $(abspath $(BUILD))/cudaenv-$(VERSION)-windows-x86_64.zip
CROSS := BUILD=$(BUILD)/windows TOOL_PREFIX=$(MINGW) CC=$(MINGW)gcc AR=$(MINGW)ar \
	LIBRARY_CFLAGS='-isystem $(WINDOWS_LIBRARIES)/include' \
	LIBRARY_LIBS='$(addprefix $(WINDOWS_LIBRARIES)/lib/,$(WINDOWS_LINKED))'

# The arguments are the program to pack and the folder of its DLLs. The libraries that it loads at
# run time have one name at conda-forge and another in MSYS2.
define zip_for_windows
	rm -rf $(basename $(WINDOWS_ZIP))
	install -D -t $(basename $(WINDOWS_ZIP)) $(1)
	cp -R $(wildcard *.md) LICENSE docs $(basename $(WINDOWS_ZIP))
	scripts/bundle $(basename $(WINDOWS_ZIP)) $(2) $(WINDOWS_ZIP) \
		archive.dll libarchive-13.dll libcurl.dll libcurl-4.dll libexpat.dll libexpat-1.dll \
		libprotobuf-c.dll libprotobuf-c-1.dll
endef

ifeq ($(OS_LAYER),win32)
dist-windows: $(PROGRAM)
	$(call zip_for_windows,$(PROGRAM),$(MINGW_PREFIX)/bin)
else
windows:
	scripts/bundle-libraries win-64 $(MINGW)gcc $(DATA)/libraries-win-64
	$(MAKE) $(CROSS) CFLAGS='$(DIST_CFLAGS) -s -Werror' all

dist-windows: windows
	$(call zip_for_windows,$(BUILD)/windows/cudaenv.exe,$(WINDOWS_LIBRARIES)/bin)
endif

# RELEASE_URL is the address at which the files will be published. The install scripts remember it.
RELEASE = $(abspath $(BUILD))/release

release: dist dist-arm dist-windows deb
	PYTHON=$(PYTHON) scripts/make-release $(BUILD) $(VERSION) $(RELEASE) '$(RELEASE_URL)'
