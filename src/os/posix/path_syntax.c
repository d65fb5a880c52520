/* On POSIX a path may hold any bytes and has one form, so there is nothing to convert. */
#include "cudaenv/os/os.h"

const struct ce_os_traits ce_os_traits = {.kept_modes = 07777, .time_grain = 1};

size_t ce_os_root_size(const char *path)
{
    return path[0] == '/';
}

const char *ce_os_plain_path(struct ce_arena *arena, const char *typed)
{
    (void)arena;
    return typed;
}

const char *ce_os_native_path(struct ce_arena *arena, const char *path)
{
    (void)arena;
    return path;
}

const char *ce_os_fold_name(struct ce_arena *arena, const char *name)
{
    (void)arena;
    return name;
}

const char *ce_os_name_problem(const char *name)
{
    (void)name;
    return NULL;
}
