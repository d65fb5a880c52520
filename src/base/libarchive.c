#include "cudaenv/libarchive.h"

#include "cudaenv/os.h"

#include <pthread.h>

struct ce_libarchive ce_libarchive;

static bool loaded;
static struct ce_error failure;

static void load(void)
{
#define SYMBOL(name) {"archive_" #name, &ce_libarchive.name},
    const struct ce_symbol symbols[] = {CE_LIBARCHIVE_FUNCTIONS(SYMBOL)};
    loaded = ce_os_load(CE_LIBRARY_ARCHIVE, symbols, CE_COUNT(symbols), &failure);
}

bool ce_libarchive_load(struct ce_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (loaded)
        return true;
    ce_error_set(err, CE_FAILED, "cannot load libarchive: %s", failure.message);
    return ce_hint(err, "install your system's libarchive package");
}
