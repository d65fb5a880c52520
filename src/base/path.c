#include "cudaenv/base/path.h"

#include "cudaenv/base/context.h"
#include "cudaenv/core/text.h"

char *ce_path_join(struct ce_arena *arena, const char *folder, const char *name)
{
    size_t head = strlen(folder), tail = strlen(name);
    char *path = ce_alloc(arena, head + tail + 2, 1);
    memcpy(path, folder, head + 1);
    if (head && tail && folder[head - 1] != '/')
        path[head++] = '/';
    memcpy(path + head, name, tail + 1);
    return path;
}

const char *ce_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *ce_path_parent(struct ce_arena *arena, const char *path)
{
    size_t size = (size_t)(ce_path_name(path) - path), root = ce_os_root_size(path);
    return ce_copy_bytes(arena, path, size > root ? size - 1 : root);
}

char *ce_path_clean(struct ce_arena *arena, const char *path)
{
    size_t root = ce_os_root_size(path);
    /* A restore cleans a path for each file, and nearly all are clean already. */
    if (root && path[root] && !strchr("./", path[root]) && !strstr(path + root, "/.") &&
        !strstr(path + root, "//") && !ce_ends_with(path, "/") && path[root - 1] == '/')
        return ce_copy(arena, path);
    struct ce_strings names = ce_words(arena, path + root, "/");
    size_t kept = 0;
    CE_EACH (name, &names) {
        bool up = ce_equal(*name, "..");
        if (up && kept && !ce_equal(names.items[kept - 1], ".."))
            kept--;
        else if (!ce_equal(*name, ".") && !(up && root))
            names.items[kept++] = *name;
    }
    names.count = kept;
    return ce_path_join(arena, ce_copy_bytes(arena, path, root), ce_join(arena, &names, "/"));
}

const char *ce_path_inside(const char *path, const char *folder)
{
    const char *rest = ce_after(path, folder);
    if (!rest || !*folder || !*rest || rest[-1] == '/')
        return rest;
    return *rest == '/' ? rest + 1 : NULL;
}

char *ce_path_relative(struct ce_arena *arena, const char *folder, const char *path)
{
    const char *up = "", *rest;
    while (!(rest = ce_path_inside(path, folder))) {
        folder = ce_path_parent(arena, folder);
        up = ce_path_join(arena, up, "..");
    }
    return *up || *rest ? ce_path_join(arena, up, rest) : ce_copy(arena, ".");
}

bool ce_path_is_plain(const char *path)
{
    for (;;) {
        size_t size = strcspn(path, "/");
        if (size <= 2 && strspn(path, ".") == size)
            return false;
        if (!path[size])
            return true;
        path += size + 1;
    }
}

enum ce_file_type ce_type_of(const char *path)
{
    struct ce_stat stat;
    struct ce_error ignored;
    return ce_os_stat_target(path, &stat, &ignored) ? stat.type : CE_ABSENT;
}

bool ce_absolute_path(struct ce_arena *arena, const char *path, const char **absolute,
                      struct ce_error *err)
{
    const char *current = "";
    path = ce_os_plain_path(arena, path);
    if (!ce_os_is_absolute(path) && !ce_os_current_folder(arena, &current, err))
        return false;
    *absolute = ce_path_clean(arena, ce_path_join(arena, current, path));
    return true;
}

bool ce_typed_path(struct ce_arena *arena, const char *typed, const char **absolute,
                   struct ce_error *err)
{
    const char *path = ce_os_plain_path(arena, typed), *below_home = ce_path_inside(path, "~"),
               *user = below_home ? ce_os_user_folder(arena) : NULL;
    if (user)
        return ce_absolute_path(arena, ce_path_join(arena, user, below_home), absolute, err);
    const char *first = ce_copy_bytes(arena, path, strcspn(path, "/"));
    if (!*first || !strchr("~$%", *first) || ce_type_of(first) != CE_ABSENT)
        return ce_absolute_path(arena, path, absolute, err);
    ce_error_set(err, CE_USAGE, "no shell has expanded the %s in %s", first, typed);
    return ce_hint(err, "give the whole path, or start it with ./ if that is the folder's name");
}

const char *ce_resolve_path(struct ce_arena *arena, const char *path)
{
    const char *real, *parent = ce_path_parent(arena, path);
    struct ce_error ignored;
    if (ce_os_real_path(arena, path, &real, &ignored))
        return real;
    return ce_equal(parent, path)
               ? path
               : ce_path_join(arena, ce_resolve_path(arena, parent), ce_path_name(path));
}

bool ce_find_upwards(struct ce_arena *arena, const char *name, const char **path,
                     struct ce_error *err)
{
    const char *folder, *child = "";
    *path = NULL;
    if (!ce_os_current_folder(arena, &folder, err))
        return err->kind == CE_NOT_FOUND;
    for (; !*path && !ce_equal(folder, child); folder = ce_path_parent(arena, child = folder))
        if (ce_type_of(ce_path_join(arena, folder, name)) != CE_ABSENT)
            *path = ce_path_join(arena, folder, name);
    return true;
}

bool ce_list_folder(struct ce_arena *arena, const char *path, struct ce_strings *names,
                    struct ce_error *err)
{
    *names = (struct ce_strings){0};
    if (!ce_os_list(arena, path, names, err))
        return err->kind == CE_NOT_FOUND;
    ce_strings_sort(names);
    return true;
}

struct folders {
    CE_VECTOR(struct ce_walk_folder);
};

/* The folders at one depth. Each has its own list of subfolders, so the threads share nothing. */
struct level {
    ce_walk_visitor *visitor;
    void *user;
    unsigned depth;
    struct ce_arena *arena;
    struct folders folders;
    struct folders *subfolders;
};

static bool visit_folder(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct level *level = user;
    const struct ce_walk_folder *folder = &level->folders.items[index];
    struct ce_arena scratch = {0};
    struct ce_strings names = {0};
    bool ok = ce_list_folder(&scratch, folder->path, &names, err) ||
              (folder->optional && err->kind == CE_DENIED);
    for (size_t i = 0; ok && i < names.count; i++) {
        struct ce_visit visit = {.path = ce_path_join(&scratch, folder->path, names.items[i]),
                                 .parent = folder->data,
                                 .index = i,
                                 .siblings = names.count,
                                 .depth = level->depth};
        ok = ce_os_stat(visit.path, &visit.stat, err) && level->visitor(level->user, &visit, err);
        if (ok && visit.enter.path)
            CE_PUSH(level->arena, &level->subfolders[index], visit.enter);
    }
    ce_arena_free(&scratch);
    return ok;
}

static bool visit_level(struct level *level, unsigned threads, struct ce_error *err)
{
    if (threads > 1)
        return ce_parallel(threads, level->folders.count, visit_folder, level, err);
    for (size_t i = 0; i < level->folders.count; i++)
        if (!visit_folder(level, i, 0, err))
            return false;
    return true;
}

bool ce_walk_folders(const struct ce_walk_folder *roots, size_t count, unsigned threads,
                     ce_walk_visitor *visitor, void *user, struct ce_error *err)
{
    struct ce_arena arena = {0};
    struct level level = {.visitor = visitor, .user = user, .arena = &arena};
    for (size_t i = 0; i < count; i++)
        CE_PUSH(&arena, &level.folders, roots[i]);

    bool ok = true;
    while (ok && level.folders.count) {
        level.depth++;
        level.subfolders = CE_NEW(&arena, struct folders, level.folders.count);
        ok = visit_level(&level, threads, err);

        struct folders next = {0};
        for (size_t i = 0; i < level.folders.count; i++)
            CE_EACH (subfolder, &level.subfolders[i])
                CE_PUSH(&arena, &next, *subfolder);
        level.folders = next;
    }
    ce_arena_free(&arena);
    return ok;
}

struct whole_walk {
    struct ce_arena arena;
    const char *root;
    ce_visitor *visit;
    void *user;
};

static bool visit_and_enter(void *user, struct ce_visit *visit, struct ce_error *err)
{
    struct whole_walk *walk = user;
    if (visit->stat.type == CE_FOLDER)
        visit->enter.path = ce_copy(&walk->arena, visit->path);
    return walk->visit(walk->user, visit->path, ce_path_inside(visit->path, walk->root),
                       &visit->stat, err);
}

bool ce_walk(const char *root, ce_visitor *visit, void *user, struct ce_error *err)
{
    struct whole_walk walk = {.root = root, .visit = visit, .user = user};
    bool ok =
        ce_walk_folders(&(struct ce_walk_folder){.path = root}, 1, 1, visit_and_enter, &walk, err);
    ce_arena_free(&walk.arena);
    return ok;
}
