#include "prefix.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/home.h"
#include "toolkit/store/record.h"

/* A volume that is mounted as the prefix can come with a lost+found. */
static bool list_contents(struct ce_arena *arena, const char *prefix, struct ce_strings *contents,
                          struct ce_error *err)
{
    struct ce_strings names;
    *contents = (struct ce_strings){0};
    if (!ce_list_folder(arena, prefix, &names, err))
        return false;
    CE_EACH (name, &names)
        if (!ce_equal(*name, "lost+found"))
            CE_PUSH(arena, contents, *name);
    return true;
}

/* The record folder is the first thing that a prefix gets. Its name alone proves too little, as
 * people also give that name to their home. */
static bool has_record_folder(struct ce_arena *arena, const char *prefix)
{
    const char *folder = ce_path_join(arena, prefix, CE_RECORD_FOLDER);
    struct ce_strings names;
    struct ce_error ignored;
    if (ce_type_of(folder) != CE_FOLDER || !ce_list_folder(arena, folder, &names, &ignored))
        return false;
    CE_EACH (name, &names) {
        const char *path = ce_path_join(arena, CE_RECORD_FOLDER, *name);
        if (!ce_equal(path, CE_RECORD_FILE) && !ce_equal(path, CE_RECORD_STAGING) &&
            !ce_ends_with(path, ".listing"))
            return false;
    }
    return true;
}

bool ce_prefix_check(const struct ce_context *context, const char *prefix, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings contents, homes = ce_homes(context);
    CE_EACH (home, &homes)
        if (ce_path_inside(ce_resolve_path(arena, prefix), ce_resolve_path(arena, *home)))
            return ce_fail(err, CE_USAGE, "the prefix %s is inside cudaenv's home", prefix);
    if (ce_type_of(prefix) != CE_ABSENT && ce_type_of(prefix) != CE_FOLDER)
        return ce_fail(err, CE_FAILED, "the prefix %s is not a folder", prefix);
    if (!list_contents(arena, prefix, &contents, err)) {
        /* CE_DENIED would send the install on to the next source. */
        err->kind = CE_FAILED;
        return false;
    }
    if (!contents.count || has_record_folder(arena, prefix))
        return true;
    ce_error_set(err, CE_FAILED, "the prefix %s holds other files, such as %s", prefix,
                 contents.items[0]);
    return ce_hint(err, "name a new or empty folder");
}

enum ce_prefix_state ce_prefix_state(struct ce_arena *arena, const char *prefix)
{
    struct ce_strings contents;
    struct ce_error ignored;
    if (ce_type_of(prefix) == CE_ABSENT)
        return CE_PREFIX_ABSENT;
    bool empty = list_contents(arena, prefix, &contents, &ignored) && !contents.count;
    return empty ? CE_PREFIX_EMPTY : CE_PREFIX_IN_USE;
}

void ce_prefix_restore(struct ce_arena *arena, const char *prefix, enum ce_prefix_state state)
{
    struct ce_strings contents;
    struct ce_error ignored;
    if (state == CE_PREFIX_IN_USE || !has_record_folder(arena, prefix) ||
        !list_contents(arena, prefix, &contents, &ignored))
        contents.count = 0;
    /* The record folder sorts first and goes last, so a kill here leaves the prefix ours. */
    for (size_t i = contents.count; i--;)
        ce_remove_tree_quietly(ce_path_join(arena, prefix, contents.items[i]));
    if (state == CE_PREFIX_ABSENT)
        ce_os_remove_folder(prefix, &ignored);
}
