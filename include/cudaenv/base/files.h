/* Whole files and whole trees, on top of the OS layer. */
#ifndef CUDAENV_BASE_FILES_H
#define CUDAENV_BASE_FILES_H

#include "cudaenv/os/os.h"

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
/* Appends the file's bytes. Fails when it is larger than `limit`. */
bool ce_read_file(const char *path, uint64_t limit, struct ce_buf *bytes, struct ce_error *err);
/* Appends up to `size` bytes; fewer mean that the file ends. */
bool ce_read_range(const char *path, uint64_t offset, uint64_t size, struct ce_buf *bytes,
                   struct ce_error *err);
bool ce_read_text(struct ce_arena *arena, const char *path, uint64_t limit, const char **text,
                  struct ce_error *err);
/* Writes a file whose name must be new. A failure may leave part of the file, so this is for
 * staging folders only. */
bool ce_write_new_file(const char *path, const void *bytes, size_t size, struct ce_error *err);
/* Writes a secret to a name that must be new. Nobody else can read the file at any time, and a
 * failure leaves none. */
bool ce_write_private_file(const char *path, const void *bytes, size_t size, struct ce_error *err);
/* Creates or replaces the file in one step, so readers see the old bytes or the new, and a
 * writable file keeps its mode. The exception
 * is a file that is itself a mount point, as in a container, which is overwritten in place. */
bool ce_replace_file(const char *path, const void *bytes, size_t size, struct ce_error *err);
/* Copies a file, with its mode and time, to a name that must be new. */
bool ce_copy_file(const char *from, const char *to, struct ce_error *err);

/* Gives the names in a folder in byte order. A missing folder counts as empty. */
bool ce_list_folder(struct ce_arena *arena, const char *path, struct ce_strings *names,
                    struct ce_error *err);
/* Creates the folder and those above it, as "mkdir -p" does. */
bool ce_make_folders(const char *path, struct ce_error *err);
bool ce_make_parents(const char *path, struct ce_error *err);
/* Removes a file or a tree, read-only folders included, without following links. An absent path is
 * no error. */
bool ce_remove_tree(const char *path, struct ce_error *err);
/* Removes what it can and reports nothing, for leftovers that a later run would clear anyway.
 * `path` may be NULL. */
void ce_remove_tree_quietly(const char *path);

/* A visitor gets each name below a folder, and gets a folder before anything in it. `relative` is
 * the part of `path` below that folder. */
typedef bool ce_visitor(void *user, const char *path, const char *relative,
                        const struct ce_stat *stat, struct ce_error *err);
/* Visits the whole tree on one thread, without following links below `root`. walk.h has the general
 * form. */
bool ce_walk(const char *root, ce_visitor *visit, void *user, struct ce_error *err);

/* Is false where the variable CI says that this is a CI job, which would rather save the time. */
bool ce_wants_flush(void);
/* Flushes the volume, so that a power cut cannot leave a published name with unwritten content.
 * Call it once, after staging and before the rename. It does nothing unless ce_wants_flush, so what
 * is published this way must be checked by its readers. */
bool ce_flush_before_publishing(const char *path, struct ce_error *err);

#endif
