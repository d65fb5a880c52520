/* Changes to a restore's target that can be taken back. For one thread. */
#ifndef CUDAENV_CACHE_TREE_JOURNAL_H
#define CUDAENV_CACHE_TREE_JOURNAL_H

#include "cudaenv/os/os.h"

struct ce_journal {
    struct ce_arena *arena;
    CE_VECTOR(struct ce_undo);
};

/* Moves a file or a whole tree to a name that is free. */
bool ce_journal_move(struct ce_journal *journal, const char *from, const char *to,
                     struct ce_error *err);
bool ce_journal_make_folders(struct ce_journal *journal, const char *path, struct ce_error *err);
/* Notes a name's mode and time, before they are changed. */
void ce_journal_note(struct ce_journal *journal, const char *path, const struct ce_stat *stat);
/* Notes a folder, and lets us write in it until the journal ends. */
bool ce_journal_open_folder(struct ce_journal *journal, const char *path, struct ce_error *err);
/* Ends the journal, keeping its changes but for the modes of opened folders. */
void ce_journal_close_folders(struct ce_journal *journal);
/* These two take all back, newest first. The first returns whether it could. */
bool ce_journal_undo_moves(struct ce_journal *journal);
void ce_journal_undo_rest(struct ce_journal *journal);

#endif
