#include "projects.h"

#include "cudaenv/base/json.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/home/lock_file.h"
#include "home.h"

#define FORMAT 1
#define NOTE_LIMIT (64 * CE_KIB)

static bool write_note(const struct ce_context *context, const char *kind, const char *user,
                       const struct ce_toolkit *toolkit, const char *tree, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_digest name = ce_sha256_of(user, strlen(user));
    const char *path = ce_format(arena, "%s/projects/%.32s-%s.json", context->home,
                                 ce_digest_hex(&name).text, toolkit->contents.platform->name),
               *old;
    const char *text =
        ce_json_finish(arena, json_pack("{si ss ss*}", "format", FORMAT, kind,
                                        ce_percent_encode(arena, user, "/+:"), "tree", tree));
    return (ce_read_text(arena, path, NOTE_LIMIT, &old, err) && ce_equal(old, text)) ||
           (ce_make_parents(path, err) && ce_replace_file(path, text, strlen(text), err));
}

bool ce_project_note_use(const struct ce_context *context, const char *lock_path,
                         const struct ce_toolkit *toolkit, struct ce_error *err)
{
    return !toolkit->locked || ce_toolkit_is_shared(context, toolkit) ||
           write_note(context, "lock", lock_path, toolkit,
                      ce_path_inside(toolkit->root, context->home), err);
}

void ce_prefix_note_use(const struct ce_context *context, const struct ce_toolkit *toolkit)
{
    struct ce_error ignored;
    if (!toolkit->home && ce_type_of(ce_home_path(context, "compilers")) == CE_FOLDER)
        write_note(context, "prefix", toolkit->root, toolkit, NULL, &ignored);
}

/* A file that cannot be inspected, as in another user's folder, may well exist. */
static bool may_exist(const char *path)
{
    struct ce_stat stat;
    struct ce_error ignored;
    return !ce_os_stat(path, &stat, &ignored) || stat.type != CE_ABSENT;
}

/* Returns the files that a missing one could have become by the renaming of one folder. */
static struct ce_strings renamed_from(struct ce_arena *arena, const char *path)
{
    const char *gone = path, *parent = ce_path_parent(arena, path);
    struct ce_strings names = {0}, found = {0};
    struct ce_error ignored;
    while (ce_type_of(parent) == CE_ABSENT && !ce_equal(parent, gone))
        parent = ce_path_parent(arena, gone = parent);
    if (gone != path)
        ce_list_folder(arena, parent, &names, &ignored);
    CE_EACH (name, &names) {
        const char *other =
            ce_path_join(arena, ce_path_join(arena, parent, *name), ce_path_inside(path, gone));
        if (ce_type_of(other) == CE_REGULAR)
            CE_PUSH(arena, &found, other);
    }
    return found;
}

/* Returns the folders of the trees that the lock file chooses now. */
static struct ce_strings trees_of(const struct ce_context *context, const char *path)
{
    struct ce_lock_file lock;
    struct ce_strings trees = {0};
    struct ce_error ignored;
    if (ce_lock_file_read(context->arena, path, &lock, &ignored))
        CE_EACH (toolkit, &lock)
            CE_PUSH(context->arena, &trees, ce_toolkit_locked_folder(context, toolkit));
    return trees;
}

static void add_trees_of(const struct ce_context *context, const char *lock,
                         struct ce_projects *projects)
{
    struct ce_strings trees = trees_of(context, lock);
    CE_EACH (tree, &trees)
        ce_strings_add_once(context->arena, &projects->trees, *tree);
}

/* A lock that has changed keeps the tree that it last used, as when another branch is checked out.
 */
static bool add_lock(const struct ce_context *context, const char *lock, const char *tree,
                     struct ce_projects *projects)
{
    bool in_use = may_exist(lock);
    struct ce_strings others = in_use ? (struct ce_strings){0} : renamed_from(context->arena, lock);
    add_trees_of(context, lock, projects);
    CE_EACH (other, &others) {
        struct ce_strings trees = trees_of(context, *other);
        in_use |= ce_strings_has(&trees, tree);
    }
    if (in_use)
        ce_strings_add_once(context->arena, &projects->trees, tree);
    return in_use;
}

static bool add_prefix(struct ce_arena *arena, const char *prefix, struct ce_projects *projects)
{
    const char *record = ce_path_join(arena, prefix, CE_RECORD_FILE);
    struct ce_strings records = {0};
    if (may_exist(record))
        CE_PUSH(arena, &records, record);
    else
        records = renamed_from(arena, record);
    CE_EACH (each, &records)
        CE_PUSH(arena, &projects->prefixes, ce_path_parent(arena, ce_path_parent(arena, *each)));
    return records.count;
}

bool ce_projects_read(const struct ce_context *context, struct ce_projects *projects,
                      struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings notes;
    const char *user, *tree;
    *projects = (struct ce_projects){0};
    if (ce_find_upwards(arena, CE_LOCK_FILE, &user, err) && user)
        add_trees_of(context, user, projects);
    if (!ce_home_list_own(context, "projects", &notes, err))
        return false;
    CE_EACH (path, &notes) {
        json_t *note = NULL;
        if (!ce_json_read_record(*path, FORMAT, &note, err) && err->kind != CE_INTEGRITY) {
            json_decref(note);
            return false;
        }
        bool in_use = json_unpack(note, "{ss ss}", "lock", &user, "tree", &tree) == 0
                          ? add_lock(context, ce_percent_decode(arena, user),
                                     ce_home_path(context, tree), projects)
                          : json_unpack(note, "{ss}", "prefix", &user) == 0 &&
                                add_prefix(arena, ce_percent_decode(arena, user), projects);
        if (!in_use)
            CE_PUSH(arena, &projects->stale_notes, *path);
        json_decref(note);
    }
    return true;
}
