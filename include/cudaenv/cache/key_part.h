/* The placeholders of a key template, with the values that they had. */
#ifndef CUDAENV_CACHE_KEY_PART_H
#define CUDAENV_CACHE_KEY_PART_H

#include "cudaenv/base/crypto.h"

struct ce_hashed_file {
    const char *name; /* the same on every machine, as "src/a.cu", "../a.h" or "~/.bazelrc" */
    const char *path; /* absolute; an entry does not record this, nor `changed` */
    int64_t changed;
    struct ce_digest digest;
    bool executable;
};

/* One placeholder of a template. */
struct ce_key_part {
    const char *placeholder; /* without its braces */
    const char *value;
    size_t offset; /* of the value in the key */
    struct {
        CE_VECTOR(struct ce_hashed_file);
    } files; /* those behind a {hash:...}, or those that differ from the commit of a {git:...} */
    const char *folder; /* of a {git:...}, as an absolute path */
    const char
        *place;      /* of a {git:...}: where it and the working directory are in the repository */
    const char *gap; /* This says why the value may not cover what it names, or is NULL. */
};

struct ce_key_parts {
    CE_VECTOR(struct ce_key_part);
};

#endif
