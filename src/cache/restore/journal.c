#include "journal.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/nofollow.h"

#define OWNER_ACCESS 0700u

struct change {
    enum {
        MOVED,
        MADE_FOLDER,
        REMOVED_FOLDER,
        SET_MODE,
        OPENED, /* This is a change of mode that ce_journal_close_folders takes back. */
        SET_TIME,
    } kind;
    uint32_t old_mode;
    int64_t old_time;
    const char *path;
    const char *from; /* of a move */
};

struct ce_journal {
    struct ce_arena *arena;
    CE_VECTOR(struct change);
};

const char *ce_resolve_folder_of(struct ce_folder_resolver *resolver, const char *path)
{
    const char *name = ce_path_name(path);
    if (!resolver->folder || ce_path_inside(path, resolver->folder) != name) {
        resolver->folder = ce_path_parent(resolver->arena, path);
        resolver->resolved = ce_resolve_path(resolver->arena, resolver->folder);
    }
    return ce_equal(resolver->folder, resolver->resolved)
               ? path
               : ce_path_join(resolver->arena, resolver->resolved, name);
}

struct ce_journal *ce_journal_new(struct ce_arena *arena)
{
    struct ce_journal *journal = CE_NEW(arena, struct ce_journal, 1);
    journal->arena = arena;
    return journal;
}

static void note(struct ce_journal *journal, struct change change)
{
    CE_PUSH(journal->arena, journal, change);
}

static bool set_mode(struct ce_journal *journal, const char *path, uint32_t old, uint32_t mode,
                     struct ce_error *err)
{
    if (!((old ^ mode) & ce_os_traits.kept_modes))
        return true;
    note(journal, (struct change){.kind = SET_MODE, .path = path, .old_mode = old});
    return ce_os_nofollow_set_mode(path, mode, err);
}

bool ce_journal_set_metadata(struct ce_journal *journal, const char *path, const uint32_t *mode,
                             int64_t modified, struct ce_error *err)
{
    struct ce_stat old;
    if (!ce_os_stat(path, &old, err))
        return false;
    note(journal, (struct change){.kind = SET_TIME, .path = path, .old_time = old.modified});
    return (!mode || old.type == CE_SYMLINK || set_mode(journal, path, old.mode, *mode, err)) &&
           ce_os_nofollow_set_time(path, modified, err);
}

static bool make_folder(struct ce_journal *journal, const char *path, struct ce_error *err)
{
    /* A restore of a sibling may make it first. */
    if (!ce_os_nofollow_make_folder(path, 0777, err))
        return ce_type_of(path) == CE_FOLDER;
    note(journal, (struct change){.kind = MADE_FOLDER, .path = path});
    return true;
}

bool ce_journal_open_folder(struct ce_journal *journal, const char *path, struct ce_error *err)
{
    struct ce_stat old;
    if (!ce_os_stat(path, &old, err))
        return false;
    if (old.type != CE_FOLDER) {
        const char *parent = ce_path_parent(journal->arena, path);
        if (*ce_path_name(path) && !ce_journal_open_folder(journal, parent, err))
            return false;
        return make_folder(journal, path, err);
    }
    note(journal, (struct change){.kind = SET_TIME, .path = path, .old_time = old.modified});
    if ((old.mode & OWNER_ACCESS) == OWNER_ACCESS)
        return true;
    note(journal, (struct change){.kind = OPENED, .path = path, .old_mode = old.mode});
    return ce_os_nofollow_set_mode(path, old.mode | OWNER_ACCESS, err);
}

bool ce_journal_close_folders(struct ce_journal *journal, struct ce_error *err)
{
    for (size_t i = journal->count; i--;) {
        struct change change = journal->items[i];
        if (change.kind == OPENED &&
            !set_mode(journal, change.path, change.old_mode | OWNER_ACCESS, change.old_mode, err))
            return false;
    }
    return true;
}

/* overlayfs renames the files of a lower layer, but not its folders. */
static bool move_contents(struct ce_journal *journal, const char *from, const struct ce_stat *old,
                          const char *to, struct ce_error *err)
{
    struct ce_strings names;
    note(journal, (struct change){.kind = SET_TIME, .path = from, .old_time = old->modified});
    if (!ce_list_folder(journal->arena, from, &names, err) || !make_folder(journal, to, err))
        return false;
    CE_EACH (name, &names)
        if (!ce_journal_move(journal, ce_path_join(journal->arena, from, *name),
                             ce_path_join(journal->arena, to, *name), err))
            return false;
    if (!ce_os_nofollow_remove_folder(from, err))
        return false;
    note(journal, (struct change){.kind = SET_MODE, .path = from, .old_mode = old->mode});
    note(journal, (struct change){.kind = REMOVED_FOLDER, .path = from});
    return true;
}

bool ce_journal_move(struct ce_journal *journal, const char *from, const char *to,
                     struct ce_error *err)
{
    struct ce_stat old;
    if (!ce_os_stat(from, &old, err))
        return false;
    /* Moving a folder rewrites its "..". */
    if (old.type == CE_FOLDER && !set_mode(journal, from, old.mode, old.mode | OWNER_ACCESS, err))
        return false;
    if (ce_os_nofollow_rename(from, to, err)) {
        note(journal, (struct change){.kind = MOVED, .path = to, .from = from});
        return true;
    }
    old.mode |= OWNER_ACCESS;
    return old.type == CE_FOLDER && err->kind == CE_UNSUPPORTED &&
           move_contents(journal, from, &old, to, err);
}

bool ce_journal_undo(struct ce_journal *journal)
{
    struct ce_error ignored;
    bool moved_back = true;
    while (journal->count) {
        const struct change *change = &journal->items[--journal->count];
        switch (change->kind) {
        case MOVED:
            moved_back &= ce_os_nofollow_rename(change->path, change->from, &ignored);
            break;
        case MADE_FOLDER:
            ce_os_nofollow_remove_folder(change->path, &ignored);
            break;
        case REMOVED_FOLDER:
            ce_os_nofollow_make_folder(change->path, OWNER_ACCESS, &ignored);
            break;
        case SET_MODE:
        case OPENED:
            ce_os_nofollow_set_mode(change->path, change->old_mode, &ignored);
            break;
        case SET_TIME:
            ce_os_nofollow_set_time(change->path, change->old_time, &ignored);
            break;
        }
    }
    return moved_back;
}
