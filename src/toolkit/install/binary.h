/* Reads which shared libraries an ELF or PE file asks for. The file may hold anything. */
#ifndef CUDAENV_TOOLKIT_INSTALL_BINARY_H
#define CUDAENV_TOOLKIT_INSTALL_BINARY_H

#include "cudaenv/core/memory.h"

struct ce_binary {
    bool windows;
    bool arm; /* Otherwise it is for x86-64. */
    struct ce_strings needed;
    /* Only ELF has these two. The folders are those of RPATH and RUNPATH, with $ORIGIN in them. */
    const char *soname;
    struct ce_strings search_folders;
};

/* Fails, naming the cause, for any file but a 64-bit program or library for x86-64 or Arm. */
bool ce_binary_read(struct ce_arena *arena, const char *path, struct ce_binary *binary,
                    struct ce_error *err);
/* Appends those keys of `names` that the file holds as C strings, or as the last part of a path in
 * one. That is how the name given to dlopen shows. With `fold_case`, the keys are in lower case. */
bool ce_binary_find_names(struct ce_arena *arena, const char *path, const struct ce_map *names,
                          bool fold_case, struct ce_strings *found, struct ce_error *err);

#endif
