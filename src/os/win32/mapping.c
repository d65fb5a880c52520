#include "cudaenv/os/mapping.h"

#include "win32.h"

/* A writable section lengthens its file. The view keeps the section alive. */
static bool map(const struct ce_file *file, size_t size, bool writable, struct ce_mapping *mapping,
                struct ce_error *err)
{
    HANDLE section = CreateFileMappingW((HANDLE)file->handle, // NOLINT(performance-no-int-to-ptr)
                                        NULL, writable ? PAGE_READWRITE : PAGE_READONLY,
                                        (DWORD)((uint64_t)size >> 32), (DWORD)size, NULL);
    void *bytes = NULL;
    if (section) {
        bytes = MapViewOfFile(section, writable ? FILE_MAP_WRITE : FILE_MAP_READ, 0, 0, size);
        ce_win_close(section, true);
    }
    if (!bytes) {
        bool full = GetLastError() == ERROR_DISK_FULL;
        ce_win_error(err, full ? "write" : "map", file->path);
        err->kind = full ? err->kind : CE_UNSUPPORTED;
        return false;
    }
    *mapping = (struct ce_mapping){bytes, size};
    return true;
}

bool ce_os_map_input(const struct ce_file *file, size_t size, struct ce_mapping *mapping,
                     struct ce_error *err)
{
    return map(file, size, false, mapping, err);
}

bool ce_os_map_output(const struct ce_file *file, size_t size, struct ce_mapping *mapping,
                      struct ce_error *err)
{
    return map(file, size, true, mapping, err);
}

void ce_os_unmap(struct ce_mapping *mapping)
{
    if (mapping->bytes)
        UnmapViewOfFile(mapping->bytes);
    *mapping = (struct ce_mapping){0};
}
