#include "tree.h"

#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/source/source.h"
#include "stub.h"
#include "toolkit/home/toolkit.h"

const struct ce_tree_file *ce_tree_find(const struct ce_tree *tree, const char *path)
{
    return ce_map_get(&tree->by_path, path);
}

void ce_tree_free(struct ce_tree *tree)
{
    ce_map_free(&tree->by_path);
    ce_arena_free(&tree->arena);
    *tree = (struct ce_tree){0};
}

/* Appends each of `files` whose path is not in `taken`, and adds those paths to it. */
static void add_unless_taken(struct ce_arena *arena, struct ce_map *taken,
                             const struct ce_tree_files *files, struct ce_tree_files *result)
{
    CE_EACH (file, files)
        if (!ce_map_add(taken, file->listed.path, file->listed.path))
            CE_PUSH(arena, result, *file);
}

static void set_files(struct ce_tree *tree, const struct ce_tree_files *first,
                      const struct ce_tree_files *second)
{
    struct ce_map taken = {0};
    add_unless_taken(&tree->arena, &taken, first, &tree->files);
    add_unless_taken(&tree->arena, &taken, second, &tree->files);
    ce_map_free(&taken);
    CE_EACH (file, &tree->files)
        ce_map_add(&tree->by_path, file->listed.path, file);
}

/* A cross target adds only its own folder, and never that platform's programs. */
static bool belongs_in_tree(const struct ce_toolkit *toolkit, const struct ce_platform *platform,
                            const struct ce_archive *archive, const char *path)
{
    return ce_store_keeps(archive, path) &&
           (platform == toolkit->contents.platform || ce_path_inside(path, platform->target));
}

static bool add_stored(const struct ce_context *context, const struct ce_toolkit *toolkit,
                       const struct ce_platform *platform, const struct ce_archive *archive,
                       struct ce_tree *tree, struct ce_tree_files *files, struct ce_error *err)
{
    struct ce_arena *arena = &tree->arena;
    struct ce_tree_listing kept = {.path = ce_record_listing(arena, archive)};
    struct ce_listing all = {0};
    CE_EACH (listing, &tree->listings)
        if (ce_equal(listing->path, kept.path))
            return true;
    const char *folder = ce_store_find(context, archive);
    if (!folder)
        return ce_fail(err, CE_FAILED, "%s has gone from the store", archive->component);
    if (!ce_listing_read(arena, ce_path_join(arena, folder, CE_STORE_LISTING), &all, err))
        return false;
    folder = ce_path_join(arena, folder, CE_STORE_FILES);
    const struct ce_source *source = ce_source_named(archive->source);
    struct ce_strings unplaced = {0};
    CE_EACH (stored, &all) {
        struct ce_listed listed = *stored;
        if (source && source->arrange &&
            !source->arrange(arena, platform, archive->component, &listed.path))
            CE_PUSH(arena, &unplaced, listed.path);
        if (!listed.path || !belongs_in_tree(toolkit, platform, archive, listed.path))
            continue;
        CE_PUSH(arena, &kept.files, listed);
        CE_PUSH(arena, files,
                (struct ce_tree_file){.listed = listed,
                                      .stored = ce_path_join(arena, folder, stored->path),
                                      .component = archive->component});
    }
    if (unplaced.count)
        ce_log(context, CE_NOTICE,
               "no rule places %s of %s %s, such as %s, so builds may not find them",
               ce_plural(arena, unplaced.count, "file", "files"), archive->component,
               archive->version, unplaced.items[0]);
    CE_PUSH(arena, &tree->listings, kept);
    return true;
}

static bool generate(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                     const struct ce_tree_files *stored, struct ce_tree_files *generated,
                     struct ce_error *err)
{
    struct ce_map taken = {0};
    CE_EACH (file, stored)
        ce_map_add(&taken, file->listed.path, file);
    const struct ce_tree_file *nvcc_profile = ce_map_get(&taken, "bin/nvcc.profile");
    struct ce_tree_files links = ce_generate_links(arena, toolkit->contents.platform, stored),
                         pkg_config = ce_generate_pkg_config(arena, toolkit, stored);
    add_unless_taken(arena, &taken, &links, generated);
    struct ce_tree_files quoted = {0};
    bool ok = ce_generate_quoted_pkg_config(arena, toolkit->root, &pkg_config, &quoted, err) &&
              ce_generate_quoted_pkg_config(arena, toolkit->root, stored, generated, err);
    add_unless_taken(arena, &taken, quoted.count ? &quoted : &pkg_config, generated);
    ok = ok && ce_generate_stubs(arena, &taken, generated, err);
    CE_PUSH(arena, generated, ce_generate_version_file(arena, &toolkit->contents));
    ok = ok && ce_generate_for_activation(arena, toolkit, nvcc_profile, &taken, generated, err);
    ce_map_free(&taken);
    return ok;
}

/* Returns the file of the tree that has the name of a folder above `path`, or NULL. */
static const struct ce_tree_file *file_above(const struct ce_tree *tree, const char *path)
{
    const struct ce_tree_file *file = NULL;
    for (const char *slash = strchr(path, '/'); slash && !file; slash = strchr(slash + 1, '/'))
        file = ce_map_find(&tree->by_path, path, (size_t)(slash - path));
    return file;
}

/* This is what keeps every write inside the tree: no path leads through a link. */
static bool check_parents(const struct ce_tree *tree, struct ce_error *err)
{
    CE_EACH (file, &tree->files) {
        const struct ce_tree_file *above = file_above(tree, file->listed.path);
        if (above)
            return ce_fail(err, CE_INTEGRITY, "%s would lie below %s, which is no folder",
                           file->listed.path, above->listed.path);
    }
    return true;
}

bool ce_tree_from_store(const struct ce_context *context, const struct ce_toolkit *toolkit,
                        struct ce_tree *tree, struct ce_error *err)
{
    struct ce_arena *arena = &tree->arena;
    struct ce_toolkit_parts parts = ce_toolkit_parts(arena, toolkit);
    struct ce_tree_files stored = {0}, generated = {0};
    CE_EACH (part, &parts)
        CE_EACH (archive, &part->archives)
            if (!add_stored(context, toolkit, part->platform, archive, tree, &stored, err))
                return false;
    if (!generate(arena, toolkit, &stored, &generated, err))
        return false;
    struct ce_tree_listing own = {.path = ce_record_listing(arena, NULL)};
    CE_EACH (file, &generated)
        CE_PUSH(arena, &own.files, file->listed);
    CE_PUSH(arena, &tree->listings, own);
    set_files(tree, &generated, &stored);
    return check_parents(tree, err);
}

static bool add_recorded(const struct ce_toolkit *toolkit, const struct ce_archive *archive,
                         struct ce_tree *tree, struct ce_tree_files *files, struct ce_error *err)
{
    struct ce_arena *arena = &tree->arena;
    struct ce_tree_listing listing = {.path = ce_record_listing(arena, archive)};
    if (!ce_listing_read(arena, ce_path_join(arena, toolkit->root, listing.path), &listing.files,
                         err))
        return false;
    CE_PUSH(arena, &tree->listings, listing);
    CE_EACH (listed, &listing.files)
        CE_PUSH(arena, files,
                (struct ce_tree_file){.listed = *listed,
                                      .component = archive ? archive->component : NULL});
    return true;
}

bool ce_tree_from_record(const struct ce_toolkit *toolkit, struct ce_tree *tree,
                         struct ce_error *err)
{
    struct ce_toolkit_parts parts = ce_toolkit_parts(&tree->arena, toolkit);
    struct ce_tree_files listed = {0}, unlisted = {0};
    if (!add_recorded(toolkit, NULL, tree, &listed, err))
        return false;
    CE_EACH (part, &parts)
        CE_EACH (archive, &part->archives)
            if (!add_recorded(toolkit, archive, tree, &listed, err))
                return false;
    /* cudaenv 0.1.0 made these links without listing them. */
    if (toolkit->old_layout)
        ce_generate_root_links(&tree->arena, toolkit->contents.platform,
                               !ce_toolkit_is_runtime(toolkit), &unlisted);
    set_files(tree, &listed, &unlisted);
    return true;
}

struct surveyor {
    struct ce_arena *arena;
    struct ce_survey *survey;
    struct ce_map old_folders;
    struct ce_map folders;
    struct ce_map kept;
};

static void add_folders(const struct ce_tree *tree, struct ce_map *folders)
{
    CE_EACH (file, &tree->files) {
        const char *path = file->listed.path;
        for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
            ce_map_insert(folders, path, (size_t)(slash - path), file);
    }
}

static bool same_content(const struct ce_listed *a, const struct ce_listed *b)
{
    if (a->target || b->target)
        return a->target && b->target && ce_equal(a->target, b->target);
    return a->executable == b->executable && ce_digest_equal(&a->sha256, &b->sha256);
}

/* Returns the list that a file or a link belongs in. People patch a toolkit's headers, as for a
 * newer C library, and copy libraries into it. A change to other components must undo neither. */
static struct ce_strings *sort_file(const struct surveyor *surveyor, const char *path,
                                    const struct ce_stat *stat)
{
    struct ce_survey *survey = surveyor->survey;
    const struct ce_tree_file *old = ce_tree_find(survey->old, path),
                              *wanted = ce_tree_find(survey->tree, path);
    bool in_the_way =
             wanted || ce_map_get(&surveyor->folders, path) || file_above(survey->tree, path),
         stays = old && wanted && same_content(&old->listed, &wanted->listed),
         repairs = survey->edits != CE_KEEP_EDITS || !survey->old->files.count;
    if (survey->is_foreign)
        return old || in_the_way ? &survey->obsolete : &survey->kept;
    enum ce_check check = stays && !repairs ? CE_CHECK_METADATA : CE_CHECK_CONTENT;
    if (wanted && !ce_listed_problem(&wanted->listed, survey->root, check))
        return &survey->kept;
    if (old && !stays && !ce_listed_problem(&old->listed, survey->root, CE_CHECK_METADATA))
        return &survey->obsolete;
    if (repairs && (old || wanted) && stat->type == CE_REGULAR && !stat->size)
        return &survey->obsolete;
    if (!in_the_way)
        return &survey->kept;
    /* A newer text of cudaenv's own, as in nvcc.profile, does not outrank the user's edit. */
    bool may_stay = stays || (old && wanted && wanted->text && !repairs);
    bool undone = !may_stay || survey->edits == CE_UNDO_EDITS ||
                  (repairs && ce_listed_was_lost(&wanted->listed, survey->root, CE_CHECK_CONTENT));
    return undone ? &survey->displaced : &survey->edited;
}

/* A volume that is mounted as the root can come with a lost+found that only root may read. */
static bool visit(void *user, struct ce_visit *found, struct ce_error *err)
{
    (void)err;
    struct surveyor *surveyor = user;
    struct ce_survey *survey = surveyor->survey;
    const struct ce_stat *stat = &found->stat;
    const char *path = ce_copy(surveyor->arena, found->path),
               *relative = ce_path_inside(path, survey->root);
    if (stat->type == CE_SPECIAL || stat->type == CE_ABSENT || ce_equal(relative, CE_RECORD_FOLDER))
        return true;
    if (stat->type == CE_FOLDER) {
        found->enter =
            (struct ce_walk_folder){.path = path, .optional = ce_equal(relative, "lost+found")};
        if (!ce_map_get(&surveyor->old_folders, relative) &&
            !ce_tree_find(survey->tree, relative) && !file_above(survey->tree, relative))
            CE_PUSH(surveyor->arena, &survey->kept, relative);
        return true;
    }
    struct ce_strings *list = sort_file(surveyor, relative, stat);
    CE_PUSH(surveyor->arena, list, relative);
    if (list == &survey->edited)
        CE_PUSH(surveyor->arena, &survey->kept, relative);
    if (list == &survey->edited || list == &survey->kept)
        ce_map_add(&surveyor->kept, relative, relative);
    return true;
}

bool ce_survey_root(struct ce_arena *arena, struct ce_survey *survey, struct ce_error *err)
{
    struct surveyor surveyor = {.arena = arena, .survey = survey};
    bool ok = true;
    if (ce_type_of(survey->root) != CE_ABSENT) {
        add_folders(survey->old, &surveyor.old_folders);
        add_folders(survey->tree, &surveyor.folders);
        ok = ce_walk_folders(&(struct ce_walk_folder){.path = survey->root}, 1, 1, visit, &surveyor,
                             err);
    }
    CE_EACH (file, &survey->tree->files)
        if (!ce_map_get(&surveyor.kept, file->listed.path))
            CE_PUSH(arena, &survey->added, *file);
    ce_map_free(&surveyor.old_folders);
    ce_map_free(&surveyor.folders);
    ce_map_free(&surveyor.kept);
    return ok;
}
