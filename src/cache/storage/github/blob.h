/* A blob is one entry and the packs that were written for it, as one file. Its table names these
 * members, and the bases: earlier blobs that hold the rest of the entry's packs.
 * cudaenv-remotes(7) gives the format. */
#ifndef CUDAENV_CACHE_STORAGE_GITHUB_BLOB_H
#define CUDAENV_CACHE_STORAGE_GITHUB_BLOB_H

#include "cudaenv/base/crypto.h"

/* The head has a fixed size, so that members can be uploaded before the table is known. */
#define CE_BLOB_HEAD_SIZE (8 * CE_KIB)
#define CE_BLOB_BASE_LIMIT 16

struct ce_blob_member {
    const char *name; /* an object's name, with its folder */
    uint64_t offset;
    uint64_t size;
};

struct ce_blob_base {
    const char *key; /* under which the service keeps it */
    struct ce_digest digest;
};

struct ce_blob {
    struct {
        CE_VECTOR(struct ce_blob_member);
    } members;
    struct {
        CE_VECTOR(struct ce_blob_base);
    } bases;
    struct ce_digest digest; /* of the table; ce_blob_decode sets it */
};

/* Returns the offset at which the last member ends and the next would start. */
uint64_t ce_blob_end(const struct ce_blob *blob);
/* Fills two empty buffers with the bytes before and after the members. `tail` stays empty unless
 * the table is too large for the head. Fails when the table is past a limit. */
bool ce_blob_encode(const struct ce_blob *blob, struct ce_buf *head, struct ce_buf *tail,
                    struct ce_error *err);

/* Appends up to `size` bytes of the blob's file; fewer mean that the file ends. */
typedef bool ce_blob_reader(void *user, uint64_t offset, uint64_t size, struct ce_buf *bytes,
                            struct ce_error *err);
/* Reads the table, in one call of `read` unless it is large. Damage is CE_INTEGRITY, and a later
 * format is CE_UNSUPPORTED. */
bool ce_blob_decode(struct ce_arena *arena, ce_blob_reader *read, void *user, struct ce_blob *blob,
                    struct ce_error *err);

#endif
