/* Paths, with "/" between names, and finding what they lead to. Nothing here changes the disk. */
#ifndef CUDAENV_BASE_PATH_H
#define CUDAENV_BASE_PATH_H

#include "cudaenv/os/os.h"

/* These work on the text alone. */

/* Puts one "/" between the two. If either is empty, the result is the other. */
char *ce_path_join(struct ce_arena *arena, const char *folder, const char *name);
/* Returns the last name in the path. */
const char *ce_path_name(const char *path);
/* Returns "" for a path of one name. A root is its own parent. */
char *ce_path_parent(struct ce_arena *arena, const char *path);
/* Drops "." and doubled or trailing "/", and resolves "..". A relative path keeps its leading "..",
 * and the current folder becomes "". */
char *ce_path_clean(struct ce_arena *arena, const char *path);
/* Returns the part of `path` below `folder`. That is "" for the folder itself, and NULL when the
 * path is not inside it. */
const char *ce_path_inside(const char *path, const char *folder);
/* Returns the relative path from `folder` to `path`. Both must be clean and start at the same
 * place. */
char *ce_path_relative(struct ce_arena *arena, const char *folder, const char *path);
/* Returns whether the path is relative and has no name that is empty, "." or "..". Such a path
 * cannot leave the folder that it is joined to. */
bool ce_path_is_plain(const char *path);

/* These look at the disk. */

/* Returns what the path leads to, following links. What cannot be inspected counts as CE_ABSENT. */
enum ce_file_type ce_type_of(const char *path);
/* Makes a path absolute and clean. It does not resolve links. */
bool ce_absolute_path(struct ce_arena *arena, const char *path, const char **absolute,
                      struct ce_error *err);
/* The same for a path from a variable or an option, which no shell may have seen. A leading "~" is
 * the user's folder, and a start such as "~name" or "$HOME" is refused unless it exists. */
bool ce_typed_path(struct ce_arena *arena, const char *typed, const char **absolute,
                   struct ce_error *err);

/* Resolves the links in as much of an absolute path as exists. */
const char *ce_resolve_path(struct ce_arena *arena, const char *path);

/* Finds the nearest file of this name, from the working directory upwards. It sets `path` to NULL
 * when there is none. */
bool ce_find_upwards(struct ce_arena *arena, const char *name, const char **path,
                     struct ce_error *err);
/* Gives the names in a folder in byte order. A missing folder counts as empty. */
bool ce_list_folder(struct ce_arena *arena, const char *path, struct ce_strings *names,
                    struct ce_error *err);

/* The tree walker. Every piece of code that descends into folders goes through it. */

/* A folder whose names are to be visited. */
struct ce_walk_folder {
    const char *path; /* It must stay valid until the walk ends. */
    void *data;       /* The visitor gets it back as `parent` with each name in the folder. */
    bool optional;    /* If listing it is denied, it counts as empty. */
};

/* One name that the walk has found. `path` is valid only during the visit. */
struct ce_visit {
    const char *path;
    struct ce_stat stat; /* It describes a link itself, and is CE_ABSENT if the name has gone. */
    void *parent;
    size_t index;    /* The name's position in its folder, in byte order. */
    size_t siblings; /* The number of names in that folder. */
    unsigned depth;  /* It is 1 for a name directly in a root. */

    /* To have this name listed as a folder, the visitor sets `enter.path`. */
    struct ce_walk_folder enter;
};

typedef bool ce_walk_visitor(void *user, struct ce_visit *visit, struct ce_error *err);

/* Visits the names below `roots`, one level after the other, so a folder is visited before
 * anything in it. The names of one folder are visited in order by one thread, while up to `threads`
 * folders are listed at once. A folder that does not exist counts as empty. With more than one
 * thread, an interrupt ends the walk; with one it does not, so that clean-up can still run. */
bool ce_walk_folders(const struct ce_walk_folder *roots, size_t count, unsigned threads,
                     ce_walk_visitor *visitor, void *user, struct ce_error *err);

/* A visitor gets each name below a folder, and gets a folder before anything in it. `relative` is
 * the part of `path` below that folder. */
typedef bool ce_visitor(void *user, const char *path, const char *relative,
                        const struct ce_stat *stat, struct ce_error *err);
/* Visits the whole tree on one thread, without following links below `root`. */
bool ce_walk(const char *root, ce_visitor *visit, void *user, struct ce_error *err);

#endif
