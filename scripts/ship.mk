# Installing and packaging.
.PHONY: install uninstall deb dist windows dist-windows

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
		$(PROGRAM) completions "$${each%:*}" >$(BUILD)/completion && \
		install -D -m 644 $(BUILD)/completion "$(SHARE)/$${each#*:}" || exit; done
	@for file in README.md LICENSE $(wildcard docs/*.* docs/*/*); do \
		install -D -m 644 $$file "$(SHARE)/doc/cudaenv/$$file" || exit; done

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/$(notdir $(PROGRAM))"
	@for each in $(MANUAL) $(COMPLETIONS); do rm -f "$(SHARE)/$${each#*:}"; done
	rm -rf "$(SHARE)/doc/cudaenv"

deb: $(PROGRAM)
	rm -rf $(BUILD)/deb
	$(MAKE) install PREFIX=/usr DESTDIR=$(BUILD)/deb
	scripts/make-deb $(BUILD)/deb $(VERSION) $(BUILD)

# conda-forge's compiler and libraries are built for glibc 2.17.
PORTABLE := $(DATA)/portable
CONDA_SYSTEM = linux-$(patsubst x86_%,%,$(shell uname -m))
BUNDLE = $(abspath $(BUILD))/cudaenv-$(VERSION)-linux-$(shell uname -m)

$(PORTABLE)/conda-meta/history:
	micromamba create -qy -p $(PORTABLE) -c conda-forge gcc_impl_$(CONDA_SYSTEM)=12 \
		sysroot_$(CONDA_SYSTEM)=2.17 libcurl libarchive openssl libsqlite zstd jansson patchelf

dist: $(PORTABLE)/conda-meta/history
	rm -rf $(BUNDLE)
	LD_LIBRARY_PATH=$(PORTABLE)/lib $(MAKE) install BUILD=$(BUILD)/portable PREFIX=$(BUNDLE) \
		CC=$(PORTABLE)/bin/$(shell uname -m)-conda-linux-gnu-gcc CFLAGS='-O2 -s' CPPFLAGS=-DCE_BUNDLED \
		LIBRARY_CFLAGS='-isystem $(PORTABLE)/include' \
		LIBRARY_LIBS='-L$(PORTABLE)/lib -Wl,-rpath-link,$(PORTABLE)/lib -lcrypto -ljansson -lsqlite3 -lzstd'
	$(PORTABLE)/bin/patchelf --force-rpath --set-rpath '$$ORIGIN/../lib' $(BUNDLE)/bin/cudaenv
	scripts/bundle $(BUNDLE) $(PORTABLE)/lib $(BUNDLE).tar.gz libarchive.so.13 libcurl.so.4

MINGW := x86_64-w64-mingw32-
WINDOWS_LIBRARIES := $(DATA)/windows-libraries/conda/Library
WINDOWS_ZIP := $(abspath $(BUILD))/cudaenv-$(VERSION)-windows-x86_64.zip
CROSS := BUILD=$(BUILD)/windows TOOL_PREFIX=$(MINGW) CC=$(MINGW)gcc AR=$(MINGW)ar \
	LIBRARY_CFLAGS='-isystem $(WINDOWS_LIBRARIES)/include' \
	LIBRARY_LIBS='$(addprefix $(WINDOWS_LIBRARIES)/lib/,libcrypto.lib sqlite3.lib zstd.lib libjansson.a)'

# The program to pack, and the folder of its DLLs.
define zip_for_windows
	rm -rf $(basename $(WINDOWS_ZIP))
	install -D -t $(basename $(WINDOWS_ZIP)) $(1)
	cp -R README.md LICENSE docs $(basename $(WINDOWS_ZIP))
	scripts/bundle $(basename $(WINDOWS_ZIP)) $(2) $(WINDOWS_ZIP) \
		archive.dll libarchive-13.dll libcurl.dll libcurl-4.dll
endef

ifeq ($(OS_LAYER),win32)
dist-windows: $(PROGRAM)
	$(call zip_for_windows,$(PROGRAM),$(MINGW_PREFIX)/bin)
else
windows:
	scripts/windows-libraries $(DATA)/windows-libraries
	$(MAKE) $(CROSS) CFLAGS='-O2 -s -Werror' all

dist-windows: windows
	$(call zip_for_windows,$(BUILD)/windows/cudaenv.exe,$(WINDOWS_LIBRARIES)/bin)
endif
