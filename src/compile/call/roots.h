/* The roots of a call are the absolute folders that it names: the toolkit, the source's folder, the
 * include folders and the host compiler's prefix. Keys and records hold a root's number in place
 * of its path, which is how a result made in one place is found in another. */
#ifndef CUDAENV_COMPILE_CALL_ROOTS_H
#define CUDAENV_COMPILE_CALL_ROOTS_H

#include "arguments.h"

struct ce_root {
    const char *path;
    /* In a file below a movable root, __FILE__ gives a name that is relative to the root. Below any
     * other root, that is so only in device code. */
    bool movable;
};

/* A binding is a set of the paths of a call. It says which of them a result depends on, and so must
 * be the same wherever the result is used. Each root has a bit of its own, as far as bits last. */
typedef uint64_t ce_binding;
#define CE_BOUND_TO_SOURCE ((ce_binding)1) /* This is the source's path, with links resolved. */
#define CE_BOUND_TO_OUTPUT ((ce_binding)2)
#define CE_BOUND_TO_FOLDER ((ce_binding)4) /* This is the working folder. */
#define CE_BOUND_TO_ALL_FOLDERS (~(CE_BOUND_TO_SOURCE | CE_BOUND_TO_OUTPUT))
#define CE_BOUND_TO_PLACE (~CE_BOUND_TO_OUTPUT)

/* Each folder has two items, as the call spells it and with links resolved, because GCC reports
 * system headers in the second form. The toolkit comes first. */
struct ce_roots {
    CE_VECTOR(struct ce_root);
    bool all_movable; /* The user has asked for relative names, in debug information too. */
};

/* The toolkit and the temporary folders of Python's installers are movable. With `all_movable`,
 * every root is. */
struct ce_roots ce_roots_of(struct ce_arena *arena, const struct ce_nvcc_call *call,
                            bool all_movable);

/* Returns the innermost root that `path` starts with, or NULL. */
const struct ce_root *ce_roots_find(const struct ce_roots *roots, const char *path);
bool ce_roots_in_toolkit(const struct ce_roots *roots, const char *path);
ce_binding ce_root_binding(const struct ce_roots *roots, const struct ce_root *root);
ce_binding ce_roots_unmovable(const struct ce_roots *roots);
/* Returns the name of a file below the root. It has a slash, since code often looks for the last.
 */
const char *ce_root_relative_name(struct ce_arena *arena, const struct ce_root *root,
                                  const char *path);
/* Returns the name of a file within the package or project of the source, if that place may move.
 * Otherwise it returns NULL. Both paths are absolute. */
const char *ce_roots_lasting_name(struct ce_arena *arena, const struct ce_roots *roots,
                                  const char *source, const char *path);
/* Returns the roots whose paths stand anywhere in `text`. */
ce_binding ce_roots_shown(const struct ce_roots *roots, const char *text);

/* Returns the argument's value as a key holds it. Only a path that is known to be one gets a
 * placeholder: the value of -I, -isystem, -include or -ccbin, and the old side of a prefix map. */
const char *ce_roots_abstract_argument(struct ce_arena *arena, const struct ce_roots *roots,
                                       const struct ce_argument *argument);
/* Replaces the root that `path` starts with by a placeholder. */
const char *ce_roots_abstract_path(struct ce_arena *arena, const struct ce_roots *roots,
                                   const char *path);
/* Replaces the roots anywhere in `text`. */
const char *ce_roots_abstract_text(struct ce_arena *arena, const struct ce_roots *roots,
                                   const char *text);
/* Replaces the placeholders in `text` by the paths of these roots. */
const char *ce_roots_expand(struct ce_arena *arena, const struct ce_roots *roots, const char *text);

#endif
