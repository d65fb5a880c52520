#include "cudaenv/os/mapping.h"

#include "posix.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* since Linux 5.14 */
#endif

static bool map(const struct ce_file *file, size_t size, int protection, struct ce_mapping *mapping,
                struct ce_error *err)
{
    void *bytes = mmap(NULL, size, protection, MAP_SHARED, (int)file->handle, 0);
    if (bytes == MAP_FAILED) {
        ce_posix_error(err, "map", file->path);
        err->kind = CE_UNSUPPORTED;
        return false;
    }
    *mapping = (struct ce_mapping){bytes, size};
    return true;
}

bool ce_os_map_input(const struct ce_file *file, size_t size, struct ce_mapping *mapping,
                     struct ce_error *err)
{
    return map(file, size, PROT_READ, mapping, err);
}

/* This calls fallocate and not posix_fallocate, which would write every block where the file system
 * cannot reserve space. */
bool ce_os_map_output(const struct ce_file *file, size_t size, struct ce_mapping *mapping,
                      struct ce_error *err)
{
    if (fallocate((int)file->handle, 0, 0, (off_t)size) != 0) {
        bool full = errno == ENOSPC || errno == EDQUOT;
        ce_posix_error(err, "write", file->path);
        err->kind = full ? err->kind : CE_UNSUPPORTED;
        return false;
    }
    if (!map(file, size, PROT_READ | PROT_WRITE, mapping, err))
        return false;
    /* One call is much cheaper than a fault for each page. An older kernel just refuses it. */
    madvise(mapping->bytes, size, MADV_POPULATE_WRITE);
    return true;
}

void ce_os_unmap(struct ce_mapping *mapping)
{
    if (mapping->bytes)
        munmap(mapping->bytes, mapping->size);
    *mapping = (struct ce_mapping){0};
}
