#include "cudaenv/os/secrets.h"

const char *ce_os_secrets_folder(struct ce_arena *arena)
{
    (void)arena;
    return NULL;
}
