#include "fill.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/source.h"
#include "pipeline.h"

/* Manifests do not give the unpacked size. Toolkits take at least 2.5 times their archives, or 1.3
 * times from 12.8 on, where the device code is compressed already. The low end refuses no install
 * that would fit. */
static bool check_space(const struct ce_context *context,
                        const struct ce_release_contents *contents, struct ce_error *err)
{
    uint64_t tenths =
        ce_version_compare(contents->release, (struct ce_version){{12, 8}, 2}) < 0 ? 25 : 13;
    uint64_t available, needed = 0;
    CE_EACH (archive, &contents->archives)
        needed += archive->size * tenths / (archive->without_static ? 20 : 10);
    if (!ce_os_free_space(context->home, &available, err))
        return false;
    if (available >= needed)
        return true;
    ce_error_set(err, CE_FAILED, "not enough space: it needs at least %s, and %s has %s free",
                 ce_format_size(context->arena, needed), context->home,
                 ce_format_size(context->arena, available));
    return ce_hint(err, "try '--profile compiler', '--without static' or 'cudaenv gc', or set "
                        "CUDAENV_HOME to a folder on a larger disk");
}

static bool fill_from(const struct ce_context *context, struct ce_home_session *session,
                      struct ce_release_contents missing, const struct ce_source *source,
                      struct ce_error *err)
{
    missing.source = source->name;
    missing.archives = ce_archives_from(context->arena, &missing.archives, source->name);
    return !missing.archives.count ||
           (source->locate(context, &missing.archives, ce_home_stage(context, session), err) &&
            (source->fill ? source->fill : ce_pipeline_run)(context, session, &missing, err));
}

bool ce_store_fill(const struct ce_context *context, struct ce_home_session *session,
                   const struct ce_release_contents *wanted, enum ce_check check,
                   uint64_t *downloaded, struct ce_error *err)
{
    struct ce_release_contents missing = *wanted;
    struct ce_strings keys = {0};
    missing.archives = (struct ce_archives){0};
    CE_EACH (archive, &wanted->archives) {
        const char *key = ce_store_key(context->arena, archive);
        if (!ce_strings_has(&keys, key) && !ce_store_has(context, archive, check))
            CE_PUSH(context->arena, &missing.archives, *archive);
        CE_PUSH(context->arena, &keys, key);
    }
    *downloaded = ce_archives_size(&missing.archives);
    CE_EACH (archive, &missing.archives)
        if (!ce_source_named(archive->source))
            return ce_fail(err, CE_FAILED, "%s is from an unknown source, '%s'", archive->component,
                           archive->source) ||
                   ce_hint(err, "update cudaenv, or run 'cudaenv lock' to write the lock again");
    bool ok = check_space(context, &missing, err);
    for (size_t i = 0; ok && ce_source_at(i); i++)
        ok = fill_from(context, session, missing, ce_source_at(i), err);
    return ok;
}
