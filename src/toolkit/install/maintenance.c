#include "cudaenv/toolkit/maintenance.h"

#include "assemble.h"
#include "cudaenv/base/parallel.h"
#include "cudaenv/toolkit/layout.h"
#include "download/fill.h"

struct inspection {
    const char *root;
    struct ce_listing files;
    const char **problems;
};

static bool inspect_file(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker, (void)err;
    struct inspection *inspection = user;
    inspection->problems[index] =
        ce_listed_problem(&inspection->files.items[index], inspection->root, CE_CHECK_CONTENT);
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
    if (!ce_toolkit_files(context->arena, toolkit, toolkit->root, &inspection.files, err)) {
        CE_PUSH(context->arena, verdict, (struct ce_damage){CE_RECORD_FOLDER, "listing lost"});
        return err->kind == CE_NOT_FOUND || err->kind == CE_INTEGRITY;
    }
    verdict->files_checked = inspection.files.count;
    inspection.problems = CE_NEW(context->arena, const char *, inspection.files.count);
    if (!ce_parallel(context->jobs, inspection.files.count, inspect_file, &inspection, err))
        return false;
    for (size_t i = 0; i < inspection.files.count; i++)
        if (inspection.problems[i])
            CE_PUSH(context->arena, verdict,
                    (struct ce_damage){inspection.files.items[i].path, inspection.problems[i]});
    return true;
}

bool ce_repair(const struct ce_context *context, struct ce_toolkit *toolkit, struct ce_error *err)
{
    struct ce_home_session session;
    uint64_t downloaded;
    /* The record is read again, since another process may have changed it before we got the lock.
     */
    bool ok =
        ce_home_begin(context, &session, err) &&
        ce_toolkit_open(context, toolkit->contents.platform, toolkit->contents.release, toolkit,
                        err) &&
        ce_store_fill(context, &session, &toolkit->contents, CE_CHECK_CONTENT, &downloaded, err) &&
        ce_assemble(context, &session, toolkit, err);
    ce_home_end(&session);
    return ok;
}
