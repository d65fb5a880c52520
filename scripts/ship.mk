# Installing and packaging.
.PHONY: windows dist-windows

MINGW := x86_64-w64-mingw32-
WINDOWS_LIBRARIES := $(DATA)/windows-libraries/conda/Library
WINDOWS_ZIP := $(abspath $(BUILD))/cudaenv-$(VERSION)-windows-x86_64.zip
CROSS := BUILD=$(BUILD)/windows TOOL_PREFIX=$(MINGW) CC=$(MINGW)gcc AR=$(MINGW)ar \
	LIBRARY_CFLAGS='-isystem $(WINDOWS_LIBRARIES)/include' \
	LIBRARY_LIBS='$(addprefix $(WINDOWS_LIBRARIES)/lib/,archive.lib libcrypto.lib sqlite3.lib zstd.lib libjansson.a)'

ifeq ($(OS_LAYER),win32)
dist-windows: $(PROGRAM)
	scripts/dist-windows $(PROGRAM) $(MINGW_PREFIX)/bin $(WINDOWS_ZIP)
else
windows:
	scripts/windows-libraries $(DATA)/windows-libraries
	$(MAKE) $(CROSS) CFLAGS='-O2 -s -Werror' all

dist-windows: windows
	OBJDUMP=$(MINGW)objdump scripts/dist-windows $(BUILD)/windows/cudaenv.exe $(WINDOWS_LIBRARIES)/bin $(WINDOWS_ZIP)
endif
