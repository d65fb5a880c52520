#include "journal.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"

struct ce_undo {
    enum {
        MOVED,
        MADE,
        NOTED,
        OPENED
    } kind;
    const char *path;
    const char *origin;
    enum ce_file_type type;
    uint32_t mode;
    int64_t modified;
};

void ce_journal_note(struct ce_journal *journal, const char *path, const struct ce_stat *stat)
{
    CE_PUSH(journal->arena, journal,
            (struct ce_undo){NOTED, path, NULL, stat->type, stat->mode, stat->modified});
}

bool ce_journal_open_folder(struct ce_journal *journal, const char *path, struct ce_error *err)
{
    struct ce_stat stat;
    if (!ce_os_stat(path, &stat, err))
        return false;
    ce_journal_note(journal, path, &stat);
    if ((stat.mode & 0700) == 0700)
        return true;
    journal->items[journal->count - 1].kind = OPENED;
    return ce_os_set_mode(path, stat.mode | 0700, err);
}

bool ce_journal_move(struct ce_journal *journal, const char *from, const char *to,
                     struct ce_error *err)
{
    struct ce_stat stat;
    if (!ce_os_stat(from, &stat, err))
        return false;
    /* Moving a folder rewrites its "..". */
    if (stat.type == CE_FOLDER && !(stat.mode & 0200)) {
        ce_journal_note(journal, from, &stat);
        if (!ce_os_set_mode(from, stat.mode | 0700, err))
            return false;
    }
    if (!ce_os_rename(from, to, err))
        return false;
    CE_PUSH(journal->arena, journal, (struct ce_undo){.kind = MOVED, .path = to, .origin = from});
    return true;
}

bool ce_journal_make_folders(struct ce_journal *journal, const char *path, struct ce_error *err)
{
    if (ce_type_of(path) == CE_FOLDER)
        return true;
    const char *parent = ce_path_parent(journal->arena, path);
    if (!ce_journal_make_folders(journal, parent, err) ||
        !ce_journal_open_folder(journal, parent, err))
        return false;
    /* A restore of a sibling may make it first. */
    if (!ce_os_make_folder(path, err))
        return ce_type_of(path) == CE_FOLDER;
    CE_PUSH(journal->arena, journal, (struct ce_undo){.kind = MADE, .path = path});
    return true;
}

void ce_journal_close_folders(struct ce_journal *journal)
{
    struct ce_error ignored;
    for (size_t i = journal->count; i--;)
        if (journal->items[i].kind == OPENED)
            ce_os_set_mode(journal->items[i].path, journal->items[i].mode, &ignored);
}

bool ce_journal_undo_moves(struct ce_journal *journal)
{
    struct ce_error ignored;
    bool undone = true;
    for (size_t i = journal->count; i--;)
        if (journal->items[i].kind == MOVED)
            undone &= ce_os_rename(journal->items[i].path, journal->items[i].origin, &ignored);
    return undone;
}

void ce_journal_undo_rest(struct ce_journal *journal)
{
    struct ce_error ignored;
    for (size_t i = journal->count; i--;) {
        const struct ce_undo *undo = &journal->items[i];
        if (undo->kind == MADE) {
            ce_os_remove_folder(undo->path, &ignored);
        } else if (undo->kind != MOVED) {
            if (undo->type != CE_SYMLINK)
                ce_os_set_mode(undo->path, undo->mode, &ignored);
            ce_os_set_time(undo->path, undo->modified, &ignored);
        }
    }
}
