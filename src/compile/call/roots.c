#include "roots.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#include <stdlib.h>

/* A placeholder is the root's number between two of these bytes. */
#define MARK '\1'
#define TOOLKIT_ITEMS 2
#define FIRST_ROOT_BIT 3
#define MAP_OPTION "-prefix-map="

/* The host compiler searches these folders of its own accord, so they do not move with a call. */
static bool belongs_to_system(const char *folder)
{
    return ce_equal(folder, "/") || ce_equal(folder, "/usr") || ce_equal(folder, "/usr/local") ||
           ce_path_inside(folder, "/usr/include") || ce_path_inside(folder, "/usr/lib") ||
           ce_path_inside(folder, "/usr/local/include");
}

/* pip and build make these folders with Python's mkdtemp, which adds eight random characters, and
 * puts the folder among the temporary files with room for its owner alone. */
static bool is_installers_folder(struct ce_arena *arena, const char *folder)
{
    static const char *const prefixes[] = {
        "pip-install-",  "pip-req-build-", "pip-build-env-",   "pip-wheel-",
        "pip-download-", "build-env-",     "build-via-sdist-",
    };
    struct ce_stat stat;
    struct ce_error err;
    for (size_t i = 0; i < CE_COUNT(prefixes); i++) {
        const char *random = ce_after(ce_path_name(folder), prefixes[i]);
        if (random && strlen(random) == 8 &&
            strspn(random, "abcdefghijklmnopqrstuvwxyz0123456789_") == 8)
            return (ce_os_stat(folder, &stat, &err) && (stat.mode & 0777) == 0700) ||
                   ce_equal(ce_path_parent(arena, folder),
                            ce_path_clean(arena, ce_os_temporary_folder()));
    }
    return false;
}

/* uv unpacks a source package into CACHE/sdists-vN/.../RANDOM/src, and makes its build environments
 * in CACHE/builds-vN/.tmpRANDOM. Returns what follows the random name, or NULL. */
static const char *below_uvs_folder(struct ce_arena *arena, const char *path)
{
    const char *builds = strstr(path, "/builds-v0/.tmp"), *sources = strstr(path, "/sdists-v");
    if (builds) {
        builds += strlen("/builds-v0/");
        return builds + strcspn(builds, "/");
    }
    if (!sources || ce_type_of(ce_format(arena, "%.*s/CACHEDIR.TAG", (int)(sources - path),
                                         path)) != CE_REGULAR)
        return NULL;
    for (; (sources = strstr(sources + 1, "/src"));)
        if (!sources[strlen("/src")] || sources[strlen("/src")] == '/')
            return sources;
    return NULL;
}

/* pip, build and uv give their folders random names, and no user works in them. Returns what
 * follows the random part of this clean path, or NULL when it has none. */
static const char *below_temporary_folder(struct ce_arena *arena, const char *path)
{
    const char *rest = below_uvs_folder(arena, path);
    for (const char *folder = path; !rest && strlen(folder) > ce_os_root_size(folder);
         folder = ce_path_parent(arena, folder)) {
        if (!is_installers_folder(arena, folder))
            continue;
        rest = path + strlen(folder);
        /* Below these, pip names a folder for each package, with random digits. */
        if (*rest &&
            CE_HAS_PREFIX(ce_path_name(folder), "pip-install-", "pip-wheel-", "pip-download-"))
            rest += 1 + strcspn(rest + 1, "/");
    }
    return rest;
}

static const char *prefix_of_program(struct ce_arena *arena, const char *program)
{
    const char *folder =
        ce_type_of(program) == CE_FOLDER ? program : ce_path_parent(arena, program);
    return ce_equal(ce_path_name(folder), "bin") ? ce_path_parent(arena, folder) : folder;
}

static void add_folder(struct ce_arena *arena, struct ce_strings *folders, const char *folder)
{
    size_t size = strlen(folder);
    while (size > 1 && folder[size - 1] == '/')
        size--;
    folder = ce_copy_bytes(arena, folder, size);
    if (ce_os_is_absolute(folder) && !belongs_to_system(folder))
        ce_strings_add_once(arena, folders, folder);
}

static struct ce_strings named_folders(struct ce_arena *arena, const struct ce_nvcc_call *call)
{
    struct ce_strings folders = {0};
    add_folder(arena, &folders, ce_path_parent(arena, call->source));
    CE_EACH (argument, &call->arguments) {
        if (argument->role == CE_OPTION_INCLUDE_FOLDERS)
            add_folder(arena, &folders, argument->value);
        if (argument->role == CE_OPTION_INCLUDE_FILES)
            add_folder(arena, &folders, ce_path_parent(arena, argument->value));
        if (argument->role == CE_OPTION_HOST_COMPILER)
            add_folder(arena, &folders, prefix_of_program(arena, argument->value));
        for (const char *at = argument->value; (at = strstr(at, MAP_OPTION));) {
            at += strlen(MAP_OPTION);
            add_folder(arena, &folders, ce_copy_bytes(arena, at, strcspn(at, "=")));
        }
    }
    return folders;
}

static bool starts_with_folder(const char *path, const char *folder)
{
    const char *rest = *folder ? ce_after(path, folder) : NULL;
    return rest && (!*rest || *rest == '/');
}

/* An empty folder stands for one that is not a root. It keeps its number and matches nothing. */
static void add_root(struct ce_arena *arena, struct ce_roots *roots, const char *folder,
                     bool movable)
{
    const char *real = *folder ? ce_resolve_path(arena, folder) : "";
    CE_PUSH(arena, roots, (struct ce_root){folder, movable});
    CE_PUSH(arena, roots, (struct ce_root){belongs_to_system(real) ? "" : real, movable});
}

struct ce_roots ce_roots_of(struct ce_arena *arena, const struct ce_nvcc_call *call,
                            bool all_movable)
{
    struct ce_roots roots = {.all_movable = all_movable};
    struct ce_strings toolkit = {0}, folders = named_folders(arena, call);
    add_folder(arena, &toolkit, prefix_of_program(arena, call->words->items[0]));
    add_root(arena, &roots, toolkit.count ? toolkit.items[0] : "", true);
    CE_EACH (folder, &folders) {
        bool nested = ce_roots_in_toolkit(&roots, *folder);
        CE_EACH (other, &folders)
            nested |= other != folder && starts_with_folder(*folder, *other);
        if (!nested)
            add_root(arena, &roots, *folder,
                     all_movable || below_temporary_folder(arena, ce_path_clean(arena, *folder)));
    }
    return roots;
}

/* `endings` are the characters that may follow a root, besides the end of the text. */
static const struct ce_root *root_at(const struct ce_roots *roots, const char *text,
                                     const char *endings)
{
    const struct ce_root *found = NULL;
    const char *found_end = text;
    CE_EACH (root, roots) {
        const char *end = ce_after(text, root->path);
        if (end && end > found_end && strchr(endings, *end)) {
            found = root;
            found_end = end;
        }
    }
    return found;
}

const struct ce_root *ce_roots_find(const struct ce_roots *roots, const char *path)
{
    return root_at(roots, path, "/");
}

bool ce_roots_in_toolkit(const struct ce_roots *roots, const char *path)
{
    const struct ce_root *root = ce_roots_find(roots, path);
    return root && root < roots->items + TOOLKIT_ITEMS;
}

ce_binding ce_root_binding(const struct ce_roots *roots, const struct ce_root *root)
{
    return (ce_binding)1 << CE_MIN(FIRST_ROOT_BIT + (root - roots->items), 63);
}

ce_binding ce_roots_unmovable(const struct ce_roots *roots)
{
    ce_binding binding = 0;
    CE_EACH (root, roots)
        if (!root->movable)
            binding |= ce_root_binding(roots, root);
    return binding;
}

const char *ce_root_relative_name(struct ce_arena *arena, const struct ce_root *root,
                                  const char *path)
{
    const char *rest = path + strlen(root->path);
    const char *name = ce_path_clean(arena, rest + strspn(rest, "/"));
    return strchr(name, '/') ? name : ce_format(arena, "./%s", name);
}

/* Returns the outermost folder around the path that has the marks of a project, or NULL. */
static const char *project_around(struct ce_arena *arena, const char *path)
{
    static const char *const marks[] = {".git", "CMakeLists.txt", "meson.build", "pyproject.toml",
                                        "setup.py"};
    const char *project = NULL;
    while (path = ce_path_parent(arena, path), strlen(path) > ce_os_root_size(path))
        for (size_t i = 0; i < CE_COUNT(marks); i++)
            if (ce_type_of(ce_path_join(arena, path, marks[i])) != CE_ABSENT)
                project = path;
    return project;
}

const char *ce_roots_lasting_name(struct ce_arena *arena, const struct ce_roots *roots,
                                  const char *source, const char *path)
{
    source = ce_path_clean(arena, source);
    path = ce_path_clean(arena, path);
    if (below_temporary_folder(arena, source))
        return below_temporary_folder(arena, path);
    const char *project = roots->all_movable ? project_around(arena, source) : NULL;
    return project ? ce_path_inside(path, project) : NULL;
}

ce_binding ce_roots_shown(const struct ce_roots *roots, const char *text)
{
    ce_binding shown = 0;
    CE_EACH (root, roots)
        if (*root->path && strstr(text, root->path))
            shown |= ce_root_binding(roots, root);
    return shown;
}

const char *ce_roots_abstract_argument(struct ce_arena *arena, const struct ce_roots *roots,
                                       const struct ce_argument *argument)
{
    const char *rest = argument->value;
    if (argument->role == CE_OPTION_INCLUDE_FOLDERS || argument->role == CE_OPTION_INCLUDE_FILES ||
        argument->role == CE_OPTION_HOST_COMPILER)
        return ce_roots_abstract_path(arena, roots, rest);
    if (!strstr(rest, MAP_OPTION))
        return rest;
    struct ce_buf value = {0};
    for (const char *old; (old = strstr(rest, MAP_OPTION));) {
        old += strlen(MAP_OPTION);
        ce_buf_add_bytes(&value, rest, (size_t)(old - rest));
        size_t size = strcspn(old, "=");
        ce_buf_add(&value, ce_roots_abstract_path(arena, roots, ce_copy_bytes(arena, old, size)));
        rest = old + size;
    }
    ce_buf_add(&value, rest);
    return ce_buf_finish(&value, arena);
}

const char *ce_roots_abstract_path(struct ce_arena *arena, const struct ce_roots *roots,
                                   const char *path)
{
    const struct ce_root *root = ce_roots_find(roots, path);
    if (!root)
        return path;
    return ce_format(arena, "%c%td%c%s", MARK, root - roots->items, MARK,
                     path + strlen(root->path));
}

const char *ce_roots_abstract_text(struct ce_arena *arena, const struct ce_roots *roots,
                                   const char *text)
{
    struct ce_buf result = {0};
    while (*text) {
        const struct ce_root *root = *text == '/' ? root_at(roots, text, "/=:") : NULL;
        if (root) {
            ce_buf_format(&result, "%c%td%c", MARK, root - roots->items, MARK);
            text += strlen(root->path);
        } else {
            ce_buf_add_char(&result, *text++);
        }
    }
    return ce_buf_finish(&result, arena);
}

const char *ce_roots_expand(struct ce_arena *arena, const struct ce_roots *roots, const char *text)
{
    if (!strchr(text, MARK))
        return text;
    struct ce_buf result = {0};
    for (const char *mark; (mark = strchr(text, MARK));) {
        char *end;
        unsigned long number = strtoul(mark + 1, &end, 10);
        bool valid = end > mark + 1 && *end == MARK && number < roots->count;
        ce_buf_add_bytes(&result, text, (size_t)(mark - text) + !valid);
        if (valid)
            ce_buf_add(&result, roots->items[number].path);
        text = valid ? end + 1 : mark + 1;
    }
    ce_buf_add(&result, text);
    return ce_buf_finish(&result, arena);
}
