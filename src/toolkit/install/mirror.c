/* Fills a folder with the archives of a toolkit, for a machine without a network. */
#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/install/install.h"
#include "toolkit/catalog/archive.h"
#include "toolkit/source/conda.h"
#include "toolkit/source/mirror_index.h"
#include "toolkit/source/source.h"

/* Unfinished downloads are kept here, on the mirror's own volume. */
#define WORK_FOLDER ".cudaenv-partial"
/* A package manager is asked for about this much at a time, which is all that an interruption
 * loses. */
#define BATCH_SIZE (500 * CE_MIB)

struct filling {
    const struct ce_context *context;
    const char *folder;
    const char *work;
    struct ce_strings seen; /* the paths of archives, which several components may share */
    struct ce_mirror_result *result;
};

static const char *path_of(const struct filling *filling, const struct ce_archive *archive)
{
    struct ce_arena *arena = filling->context->arena;
    return ce_path_join(arena, filling->folder, ce_mirror_path(arena, archive));
}

static uint64_t size_of(const char *path)
{
    struct ce_stat stat;
    struct ce_error ignored;
    return ce_os_stat_target(path, &stat, &ignored) ? stat.size : 0;
}

/* Appends the archives that the mirror lacks or has in a damaged state. */
static bool find_missing(struct filling *filling, const struct ce_archives *archives,
                         struct ce_archives *missing, struct ce_error *err)
{
    struct ce_arena *arena = filling->context->arena;
    CE_EACH (archive, archives) {
        const char *path = path_of(filling, archive);
        if (!ce_path_is_plain(ce_mirror_path(arena, archive)))
            return ce_fail(err, CE_FAILED, "%s would lie outside the mirror", archive->file);
        if (ce_strings_has(&filling->seen, path))
            continue;
        CE_PUSH(arena, &filling->seen, path);
        if (ce_archive_check_file(archive, path, err))
            continue;
        if (err->kind == CE_INTEGRITY)
            ce_log(filling->context, CE_NOTICE, "replacing a damaged file: %s", err->message);
        else if (err->kind != CE_NOT_FOUND)
            return false;
        CE_PUSH(arena, missing, *archive);
    }
    return true;
}

static bool add_archive(struct filling *filling, const struct ce_archive *archive,
                        struct ce_error *err)
{
    struct ce_context in_mirror = *filling->context;
    const char *path = path_of(filling, archive), *fetched;
    in_mirror.home = filling->work;
    if (!archive->address)
        return ce_fail(err, CE_FAILED,
                       "an installer that was given with --from cannot be mirrored");
    if (!ce_archive_fetch(&in_mirror, archive, &fetched, err))
        return false;
    if (!ce_path_inside(fetched, filling->work)) {
        const char *copy = ce_path_join(in_mirror.arena, filling->work, "copy");
        if (!ce_remove_tree(copy, err) || !ce_copy_file(fetched, copy, err))
            return false;
        fetched = copy;
    }
    filling->result->added += size_of(fetched);
    return ce_make_parents(path, err) && ce_move(fetched, path, err);
}

static bool add_from(struct filling *filling, const struct ce_source *source,
                     const struct ce_archives *missing, struct ce_error *err)
{
    struct ce_arena *arena = filling->context->arena;
    struct ce_archives archives = ce_archives_from(arena, missing, source->name), batch = {0};
    const char *scratch = ce_path_join(arena, filling->work, "client");
    for (size_t i = 0; i < archives.count; i++) {
        CE_PUSH(arena, &batch, archives.items[i]);
        if (ce_archives_size(&batch) < BATCH_SIZE && i + 1 < archives.count)
            continue;
        if (!ce_remove_tree(scratch, err) ||
            !source->locate(filling->context, &batch, scratch, err))
            return false;
        CE_EACH (archive, &batch)
            if (!add_archive(filling, archive, err))
                return false;
        batch = (struct ce_archives){0};
    }
    return true;
}

static bool add_archives(struct filling *filling, const struct ce_archives *archives,
                         struct ce_error *err)
{
    struct ce_archives missing = {0};
    bool ok = find_missing(filling, archives, &missing, err);
    for (size_t i = 0; ok && ce_source_at(i); i++)
        ok = add_from(filling, ce_source_at(i), &missing, err);
    return ok;
}

static bool add_part(struct filling *filling, const struct ce_release_contents *part,
                     struct ce_error *err)
{
    bool ok = add_archives(filling, &part->archives, err);
    for (size_t i = 0; ok && ce_source_at(i); i++)
        if (ce_source_at(i)->copy_manifests)
            ok = ce_source_at(i)->copy_manifests(filling->context, part, filling->folder, err);
    return ok;
}

static bool add_toolkit(struct filling *filling, const struct ce_toolkit *toolkit,
                        const struct ce_archives *gcc, struct ce_error *err)
{
    struct ce_arena *arena = filling->context->arena;
    struct ce_toolkit_parts parts = ce_toolkit_parts(arena, toolkit);
    bool ok = ce_make_folders(filling->work, err) && add_archives(filling, gcc, err);
    CE_EACH (part, &parts)
        ok = ok && add_part(filling, part, err);
    ok = ok && ce_flush_before_publishing(filling->folder, err);
    CE_EACH (part, &parts)
        ok = ok && ce_mirror_index_add(arena, filling->folder, part, err);
    return ok && ce_remove_tree(filling->work, err);
}

bool ce_mirror_add(const struct ce_context *context, const char *folder,
                   const struct ce_toolkit *toolkit, bool with_gcc, struct ce_mirror_result *result,
                   struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const struct ce_release_contents *contents = &toolkit->contents;
    struct filling filling = {.context = context,
                              .folder = folder,
                              .work = ce_path_join(arena, folder, WORK_FOLDER),
                              .result = result};
    struct ce_archives gcc = {0};
    if (with_gcc)
        gcc = ce_conda_gcc_packages(arena, contents->platform, contents->release);
    if (with_gcc && !gcc.count)
        ce_log(context, CE_NOTICE, "there is no host compiler to mirror for %s",
               contents->platform->name);

    struct ce_lock lock = {0};
    *result = (struct ce_mirror_result){0};
    bool ok = ce_lock_take(context, ce_path_join(arena, folder, ".cudaenv-lock"), CE_LOCK_TEMPORARY,
                           "another cudaenv to finish with the mirror", &lock, err) &&
              add_toolkit(&filling, toolkit, &gcc, err);
    ce_lock_release(&lock);
    result->files = filling.seen.count;
    CE_EACH (path, &filling.seen)
        result->size += size_of(*path);
    if (!ok && err->kind == CE_NO_SPACE)
        ce_error_set_hint(err, "make room in %s, and run the command again to resume", folder);
    return ok || (err->kind != CE_INTERRUPTED &&
                  ce_wrap(err, "cannot mirror CUDA %s", ce_version_show(contents->release).text));
}
