#include "cudaenv/base/lazy_library.h"

bool ce_lazy_library_require(struct ce_lazy_library *library, struct ce_error *err)
{
    pthread_mutex_lock(&library->mutex);
    if (!library->tried) {
        library->tried = true;
        library->loaded = library->load(&library->failure);
    }
    pthread_mutex_unlock(&library->mutex);
    if (library->loaded)
        return true;
    ce_error_set(err, CE_FAILED, "cannot load %s: %s", library->name, library->failure.message);
    return ce_hint(err, "install your system's %s package", library->name);
}
