#include "cudaenv/toolkit/store.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/layout.h"

static const char *const subset_names[] = {
    [CE_SUBSET_ALL] = "", [CE_SUBSET_HEADERS] = "headers", [CE_SUBSET_RUNTIME] = "runtime"};

const char *ce_subset_name(enum ce_subset subset)
{
    return subset_names[subset];
}

bool ce_subset_parse(const char *name, enum ce_subset *subset)
{
    for (size_t i = 0; i < CE_COUNT(subset_names); i++) {
        if (ce_equal(name, subset_names[i])) {
            *subset = (enum ce_subset)i;
            return true;
        }
    }
    return false;
}

const char *ce_store_key(struct ce_arena *arena, const struct ce_archive *archive)
{
    struct ce_buf key = {0};
    ce_buf_add(&key, ce_digest_hex(&archive->sha256).text);
    if (archive->variant)
        ce_buf_format(&key, "-%s", archive->variant);
    if (archive->subset != CE_SUBSET_ALL)
        ce_buf_format(&key, "-%s", ce_subset_name(archive->subset));
    else if (archive->without_static)
        ce_buf_add(&key, "-shared");
    return ce_buf_finish(&key, arena);
}

const char *ce_store_path(const struct ce_context *context, const char *key)
{
    return ce_format(context->arena, "%s/store/%s", context->home, key);
}

bool ce_store_keeps(const struct ce_archive *archive, const char *path)
{
    bool is_static = strstr(ce_path_name(path), "_static");
    if (ce_path_inside(path, CE_LICENCE_FOLDER))
        return true;
    switch (archive->subset) {
    case CE_SUBSET_HEADERS:
        /* On Windows, an import library does the work of a stub. */
        return ce_path_inside(path, "include") || strstr(path, "/include/") ||
               (!is_static && (ce_layout_is_stub(path) || ce_ends_with(path, ".lib")));
    case CE_SUBSET_RUNTIME:
        return ce_layout_is_shared_library(path) && !ce_layout_is_stub(path);
    default:
        return !(archive->without_static && is_static && ce_ends_with(path, ".a"));
    }
}

const char *ce_store_find(const struct ce_context *context, const struct ce_archive *archive)
{
    /* Each of these holds all the files of those before it. */
    struct ce_archive forms[] = {*archive, *archive, *archive};
    forms[1].subset = forms[2].subset = CE_SUBSET_ALL;
    forms[1].without_static = archive->without_static || archive->subset != CE_SUBSET_ALL;
    forms[2].without_static = false;

    struct ce_strings homes = ce_homes(context);
    CE_EACH (home, &homes) {
        for (size_t i = 0; i < CE_COUNT(forms); i++) {
            const char *folder = ce_format(context->arena, "%s/store/%s", *home,
                                           ce_store_key(context->arena, &forms[i]));
            if (ce_type_of(folder) != CE_ABSENT)
                return folder;
        }
    }
    return NULL;
}

bool ce_store_has(const struct ce_context *context, const struct ce_archive *archive,
                  enum ce_check check)
{
    const char *folder = ce_store_find(context, archive);
    return folder && ce_store_folder_is_sound(folder, check);
}

bool ce_store_folder_is_sound(const char *folder, enum ce_check check)
{
    struct ce_arena arena = {0};
    struct ce_listing listing = {0};
    struct ce_error ignored;

    const char *files = ce_path_join(&arena, folder, CE_STORE_FILES);
    bool sound =
        ce_listing_read(&arena, ce_path_join(&arena, folder, CE_STORE_LISTING), &listing, &ignored);
    /* The store has symbolic links only in the listing. */
    CE_EACH (file, &listing)
        sound = sound && (file->target || !ce_listed_problem(file, files, check));
    ce_arena_free(&arena);
    return sound;
}

struct ce_archives ce_store_lacks(const struct ce_context *context,
                                  const struct ce_archives *archives)
{
    struct ce_archives lacking = {0};
    CE_EACH (archive, archives)
        if (!ce_store_find(context, archive))
            CE_PUSH(context->arena, &lacking, *archive);
    return lacking;
}

/* The search is for the narrowest form, since that finds the others too. */
static bool is_stored_empty(const struct ce_context *context, struct ce_archive archive)
{
    struct ce_listing listing = {0};
    struct ce_error ignored;
    archive.without_static = true;
    const char *folder = ce_store_find(context, &archive);
    return folder &&
           ce_listing_read(context->arena, ce_path_join(context->arena, folder, CE_STORE_LISTING),
                           &listing, &ignored) &&
           !listing.count;
}

void ce_store_drop_empty(const struct ce_context *context, struct ce_archives *archives)
{
    struct ce_archives all = *archives;
    *archives = (struct ce_archives){0};
    CE_EACH (archive, &all)
        if (!ce_archive_is_in_installer(archive) || !is_stored_empty(context, *archive))
            CE_PUSH(context->arena, archives, *archive);
}
