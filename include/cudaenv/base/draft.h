/* A file that is written among the user's files, and appears under its name only when it is whole.
 * Where the file system allows, it has no name until then, so a kill leaves nothing behind. */
#ifndef CUDAENV_BASE_DRAFT_H
#define CUDAENV_BASE_DRAFT_H

#include "cudaenv/os/os.h"

struct ce_draft {
    struct ce_file file;
    const char *path;
    const char *temporary_path;
    bool is_named; /* The file is at its temporary path. */
};

bool ce_draft_open(struct ce_arena *arena, const char *path, struct ce_draft *draft,
                   struct ce_error *err);
/* Closes the file, and replaces what is at its path in one step. It does not wait for the disk. */
bool ce_draft_publish(struct ce_draft *draft, struct ce_error *err);
/* Removes a draft that was not published. It takes any draft, a zeroed one too. */
void ce_draft_close(struct ce_draft *draft);

#endif
