#include "cudaenv/base/walk.h"

#include "cudaenv/base/parallel.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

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

static bool list_folder(struct ce_arena *arena, const struct ce_walk_folder *folder,
                        struct ce_strings *names, struct ce_error *err)
{
    if (!ce_os_list(arena, folder->path, names, err))
        return err->kind == CE_NOT_FOUND || (folder->optional && err->kind == CE_DENIED);
    ce_strings_sort(names);
    return true;
}

static bool visit_folder(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct level *level = user;
    const struct ce_walk_folder *folder = &level->folders.items[index];
    struct ce_arena scratch = {0};
    struct ce_strings names = {0};
    bool ok = list_folder(&scratch, folder, &names, err);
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
