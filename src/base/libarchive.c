#include "cudaenv/base/libarchive.h"

#include "cudaenv/base/lazy_library.h"
#include "cudaenv/os/os.h"

struct ce_libarchive ce_libarchive;

static bool load(struct ce_error *err)
{
#define SYMBOL(name) {"archive_" #name, &ce_libarchive.name},
    const struct ce_symbol symbols[] = {CE_LIBARCHIVE_FUNCTIONS(SYMBOL)};
    return ce_os_load(CE_LIBRARY_ARCHIVE, symbols, CE_COUNT(symbols), err);
}

bool ce_libarchive_load(struct ce_error *err)
{
    static struct ce_lazy_library library = {
        .name = "libarchive", .load = load, .mutex = PTHREAD_MUTEX_INITIALIZER};
    return ce_lazy_library_require(&library, err);
}
