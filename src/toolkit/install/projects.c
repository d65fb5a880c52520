#include "projects.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/json.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/home.h"

#include <assert.h>

#define FORMAT 1

bool ce_project_register(const struct ce_context *context, const char *lock_path,
                         const struct ce_toolkit *toolkit, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *tree = ce_path_inside(toolkit->root, context->home);
    assert(toolkit->locked && tree);
    struct ce_digest name = ce_sha256_of(lock_path, strlen(lock_path));
    const char *path = ce_format(arena, "%s/projects/%.32s-%s.json", context->home,
                                 ce_digest_hex(&name).text, toolkit->contents.platform->name);
    const char *text =
        ce_json_finish(arena, json_pack("{si ss ss}", "format", FORMAT, "lock",
                                        ce_percent_encode(arena, lock_path, "/+:"), "tree", tree));
    return ce_make_parents(path, err) && ce_replace_file(path, text, strlen(text), err);
}

/* A lock file that cannot be inspected, as in another user's folder, may well exist. */
static bool may_exist(const char *path)
{
    struct ce_stat stat;
    struct ce_error ignored;
    return !ce_os_stat(path, &stat, &ignored) || stat.type != CE_ABSENT;
}

bool ce_projects_read(const struct ce_context *context, struct ce_strings *trees,
                      struct ce_strings *stale_notes, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *folder = ce_home_path(context, "projects");
    struct ce_strings names;
    if (!ce_list_folder(arena, folder, &names, err))
        return false;
    CE_EACH (name, &names) {
        const char *path = ce_path_join(arena, folder, *name), *lock, *tree;
        json_t *note = NULL;
        if (!ce_json_read_record(path, FORMAT, &note, err) && err->kind != CE_INTEGRITY) {
            json_decref(note);
            return false;
        }
        if (json_unpack(note, "{ss ss}", "lock", &lock, "tree", &tree) == 0 &&
            may_exist(ce_percent_decode(arena, lock)))
            CE_PUSH(arena, trees, ce_home_path(context, tree));
        else
            CE_PUSH(arena, stale_notes, path);
        json_decref(note);
    }
    return true;
}
