#include "survey.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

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

static bool is_below_file(const struct ce_tree *tree, const char *path)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        if (ce_map_find(&tree->by_path, path, (size_t)(slash - path)))
            return true;
    return false;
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
             wanted || ce_map_get(&surveyor->folders, path) || is_below_file(survey->tree, path),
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
    bool undone = !stays || survey->edits == CE_UNDO_EDITS ||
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
            !ce_tree_find(survey->tree, relative) && !is_below_file(survey->tree, relative))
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
