/* The placeholders of a key template, with the values that they had. */
#ifndef CUDAENV_CACHE_KEY_PART_H
#define CUDAENV_CACHE_KEY_PART_H

#include "cudaenv/base/sha256.h"

struct ce_hashed_file {
    const char *name; /* relative to the working directory, where it is inside that */
    struct ce_digest digest;
};

/* One placeholder of a template. */
struct ce_key_part {
    const char *placeholder; /* without its braces */
    const char *value;
    size_t offset; /* of the value in the key */
    struct {
        CE_VECTOR(struct ce_hashed_file);
    } files; /* the files behind a {hash:...} */
};

struct ce_key_parts {
    CE_VECTOR(struct ce_key_part);
};

#endif
