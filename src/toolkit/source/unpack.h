/* Unpacks an archive, whose digest is not yet known, into a staging folder.
 *
 * Only folders and regular files are written. Symbolic links go into the listing alone, so no
 * member can be written through one. A member that would leave the folder is CE_INTEGRITY. */
#ifndef CUDAENV_TOOLKIT_SOURCE_UNPACK_H
#define CUDAENV_TOOLKIT_SOURCE_UNPACK_H

#include "cudaenv/base/map.h"
#include "cudaenv/toolkit/layout.h"
#include "cudaenv/toolkit/source.h"

#define CE_MEMBER_LIMIT 500000
#define CE_UNPACKED_LIMIT (64 * CE_GIB)

struct ce_stream {
    /* Lends the next bytes until the next call. A size of 0 is the end. */
    bool (*read)(void *user, const void **bytes, size_t *size, struct ce_error *err);
    void *user;
    /* Optional, as lseek. With it, the stream is a 7z. */
    int64_t (*seek)(void *user, int64_t offset, int origin);
};

/* The caller sets the first four members and zeroes the rest. */
struct ce_unpacker {
    const struct ce_archive *archive;
    const struct ce_platform *platform;
    const char *folder;
    struct ce_stream input;

    struct ce_arena arena;
    struct ce_listing listing;
    struct ce_map placed; /* each path to its struct ce_listed */
    struct ce_sha256 *hash;
    const char *last_parent;
    struct ce_buf index; /* the content of the rules' `index` member */
    uint64_t members;
    uint64_t bytes;
};

struct ce_unpack_rules {
    /* The member's path in the toolkit, or NULL to leave it out. `member` is a plain path. */
    const char *(*place)(struct ce_unpacker *unpacker, const char *member, bool is_link);
    /* Optional: an edit for the text file that is placed at `path`. */
    ce_text_editor *(*editor_for)(const char *path);
    /* Optional: a member that states the files' digests. Files that are not edited then go
     * unhashed, with a digest of zeroes for the source to fill in. */
    const char *index;
    /* Optional: the unpacker that a member goes to, or NULL for none. `user` is the stream's. A
     * link that cannot be placed is then left out. */
    struct ce_unpacker *(*route)(void *user, const char *member);
    /* For a container, in place of `place`: the rules for a member that is an archive, or NULL. */
    const struct ce_unpack_rules *(*rules_inside)(const char *member);
};

/* Takes a zip, or a tar that is plain or compressed with xz, zstd, bzip2 or gzip. */
bool ce_unpack_stream(struct ce_unpacker *unpacker, const struct ce_stream *stream,
                      const struct ce_unpack_rules *rules, struct ce_error *err);
void ce_unpacker_free(struct ce_unpacker *unpacker);

#endif
