#include "cudaenv/toolkit/maintenance.h"

#include "cudaenv/base/parallel.h"
#include "cudaenv/core/text.h"
#include "download/fill.h"
#include "tree/assemble.h"
#include "tree/tree.h"

struct inspection {
    const char *root;
    struct ce_tree tree;
    const char **problems; /* There is one for each file, which is NULL for a sound one. */
};

static bool inspect_file(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker, (void)err;
    struct inspection *inspection = user;
    inspection->problems[index] = ce_listed_problem(&inspection->tree.files.items[index].listed,
                                                    inspection->root, CE_CHECK_CONTENT);
    return true;
}

static bool inspect(const struct ce_context *context, struct inspection *inspection,
                    struct ce_verdict *verdict, struct ce_error *err)
{
    const struct ce_tree_files *files = &inspection->tree.files;
    verdict->files_checked = files->count;
    inspection->problems = CE_NEW(context->arena, const char *, files->count);
    if (!ce_parallel(context->jobs, files->count, inspect_file, inspection, err))
        return false;
    for (size_t i = 0; i < files->count; i++)
        if (inspection->problems[i])
            CE_PUSH(context->arena, verdict,
                    (struct ce_damage){ce_copy(context->arena, files->items[i].listed.path),
                                       inspection->problems[i]});
    return true;
}

bool ce_verify(const struct ce_context *context, const struct ce_toolkit *toolkit,
               struct ce_verdict *verdict, struct ce_error *err)
{
    struct inspection inspection = {.root = toolkit->root};
    *verdict = (struct ce_verdict){0};
    if (ce_is_adopted(&toolkit->contents))
        return ce_fail(err, CE_UNSUPPORTED, "an adopted toolkit has no digests to check it by") ||
               ce_hint(err, "'cudaenv selftest' shows whether it works");
    bool ok;
    if (ce_tree_from_record(toolkit, &inspection.tree, err)) {
        ok = inspect(context, &inspection, verdict, err);
    } else {
        CE_PUSH(context->arena, verdict, (struct ce_damage){CE_RECORD_FOLDER, "listing lost"});
        ok = err->kind == CE_NOT_FOUND || err->kind == CE_INTEGRITY;
    }
    ce_tree_free(&inspection.tree);
    return ok;
}

bool ce_repair(const struct ce_context *context, struct ce_toolkit *toolkit, struct ce_error *err)
{
    if (ce_toolkit_is_shared(context, toolkit)) {
        ce_error_set(err, CE_FAILED, "it is in the shared home %s", toolkit->home);
        return ce_hint(err, "its owner can repair it, with that folder as CUDAENV_HOME");
    }
    struct ce_home_session session;
    struct ce_toolkit previous;
    uint64_t downloaded;
    /* Another process may have changed the toolkit before this one got the lock. */
    bool ok = ce_home_begin(context, &session, err) &&
              ce_toolkit_open_at(context, toolkit->root, &previous, err);
    if (ok)
        *toolkit = previous;
    ok = ok && ce_store_fill(context, &session, toolkit, CE_CHECK_CONTENT, &downloaded, err) &&
         ce_assemble(context, &session, toolkit, &previous, CE_UNDO_EDITS, err);
    ce_home_end(&session);
    return ok;
}
