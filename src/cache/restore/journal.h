/* A journal makes changes to a restore's target, and can take them all back. Paths are absolute
 * with their links resolved, and no change follows a link. A journal is for one thread. */
#ifndef CUDAENV_CACHE_RESTORE_JOURNAL_H
#define CUDAENV_CACHE_RESTORE_JOURNAL_H

#include "cudaenv/os/os.h"

/* Gives paths the form that a journal needs. It remembers the last folder, so the files of one
 * folder should come together. It starts zeroed, but for the arena. */
struct ce_folder_resolver {
    struct ce_arena *arena;
    const char *folder;
    const char *resolved;
};

/* Resolves the links in all of an absolute path but its last name. */
const char *ce_resolve_folder_of(struct ce_folder_resolver *resolver, const char *path);

struct ce_journal;

struct ce_journal *ce_journal_new(struct ce_arena *arena);
/* Moves a file or a whole tree to a free name on the same mount. */
bool ce_journal_move(struct ce_journal *journal, const char *from, const char *to,
                     struct ce_error *err);
/* Makes a folder ready for changes to its names: it creates the folder and those above it if need
 * be, notes its time, and makes it writable until ce_journal_close_folders. */
bool ce_journal_open_folder(struct ce_journal *journal, const char *path, struct ce_error *err);
/* Gives the folders that had to be made writable their modes back. */
bool ce_journal_close_folders(struct ce_journal *journal, struct ce_error *err);
/* Sets the time, and also the mode unless that is NULL. A symbolic link has only a time. */
bool ce_journal_set_metadata(struct ce_journal *journal, const char *path, const uint32_t *mode,
                             int64_t modified, struct ce_error *err);
/* Takes back every change, newest first. It returns false when a file could not be moved back. */
bool ce_journal_undo(struct ce_journal *journal);

#endif
