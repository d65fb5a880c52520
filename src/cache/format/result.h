/* A result is one compressed value under a digest, in one object that needs no other. */
#ifndef CUDAENV_CACHE_FORMAT_RESULT_H
#define CUDAENV_CACHE_FORMAT_RESULT_H

#include "fields.h"

/* This leaves room for the other fields within the largest object that a storage reads. */
#define CE_RESULT_LIMIT (1000 * CE_MIB)

/* What the local cache knows of a result that this machine has made. No remote gets to see it. */
struct ce_result_notes {
    bool is_shared;          /* It is meant for remotes too. Otherwise there are no notes. */
    bool rests_on_unchecked; /* Its compile used a remote's result, and checked no signature. */
    uint64_t sent_to;        /* This names the remote that is known to have it, or is 0. */
    const struct ce_digest *parts; /* The keys of the results that belong with it are borrowed. */
    size_t part_count;
};

struct ce_result {
    struct ce_digest key;
    int64_t created;
    bool is_copy; /* It came to the local cache from another machine. */
    struct ce_signing signing;
    struct ce_result_notes notes;
    uint64_t size;      /* of the value */
    const void *packed; /* borrowed from the bytes that were decoded, or from the caller's buffer */
    size_t packed_size;
};

/* Compresses a value into `packed`, which the result then refers to. */
bool ce_result_pack(struct ce_result *result, const void *value, size_t size, struct ce_buf *packed,
                    struct ce_error *err);
/* Replaces `value`, and returns false if the result does not decompress. */
bool ce_result_unpack(const struct ce_result *result, struct ce_buf *value);
/* Returns the digest of everything that a signature covers: the key and the value. */
struct ce_digest ce_result_id(const struct ce_result *result);

void ce_result_encode(const struct ce_result *result, struct ce_buf *bytes);
/* Returns false for bytes that are damaged or of a later format. */
bool ce_result_decode(const struct ce_buf *bytes, struct ce_result *result);

#endif
