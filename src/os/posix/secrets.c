#include "cudaenv/os/secrets.h"

#include "cudaenv/core/text.h"
#include "posix.h"

#include <unistd.h>

/* Anyone may have taken the name first in /dev/shm, and after "su" XDG_RUNTIME_DIR may be another
 * user's. */
const char *ce_os_secrets_folder(struct ce_arena *arena)
{
    const char *parents[] = {ce_os_variable("XDG_RUNTIME_DIR"), "/dev/shm"};
    for (size_t i = 0; i < CE_COUNT(parents); i++) {
        if (!parents[i] || *parents[i] != '/')
            continue;
        const char *path = ce_format(arena, "%s/cudaenv-%u", parents[i], (unsigned)geteuid());
        struct stat found;
        mkdir(path, 0700);
        if (lstat(path, &found) == 0 && S_ISDIR(found.st_mode) && found.st_uid == geteuid() &&
            !(found.st_mode & 0077))
            return path;
    }
    return NULL;
}
