#include "cudaenv/os/folder.h"

/* Windows renames anywhere within a volume. */
bool ce_os_same_mount(const char *a, const char *b)
{
    struct ce_stat first, second;
    struct ce_error ignored;
    return ce_os_stat_target(a, &first, &ignored) && ce_os_stat_target(b, &second, &ignored) &&
           first.device == second.device;
}

enum ce_lock_result ce_os_try_lock_name(const struct ce_file *folder, const char *name, bool shared)
{
    (void)folder, (void)name, (void)shared;
    return CE_LOCK_UNSUPPORTED;
}
