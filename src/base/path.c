#include "cudaenv/base/path.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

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
