/* Unpacking an archive into a staging folder, before its digest has been checked.
 *
 * Only folders and regular files are written. Symbolic links go into the listing alone, so no
 * member can be written through one. A member that would leave the folder is CE_INTEGRITY. */
#ifndef CUDAENV_TOOLKIT_SOURCE_UNPACK_H
#define CUDAENV_TOOLKIT_SOURCE_UNPACK_H

#include "cudaenv/base/libarchive.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/os/os.h"
#include "cudaenv/toolkit/layout.h"
#include "cudaenv/toolkit/source.h"

#define CE_MEMBER_LIMIT 500000
#define CE_UNPACKED_LIMIT (64 * CE_GIB)

/* The state of unpacking one archive. The caller sets the first group and zeroes the second. */
struct ce_unpacker {
    const struct ce_archive *archive;
    const struct ce_platform *platform;
    const char *folder;
    struct ce_stream input;
    const struct ce_file *file; /* holds the whole archive once `input` has reached its end */
    unsigned jobs;              /* the number of threads that a format with an index may use */

    struct ce_arena arena;
    struct ce_listing listing; /* the result */
    struct ce_map placed;      /* maps each path of the listing to a struct ce_listed */
    struct ce_sha256 *hash;
    const char *last_parent;
    struct ce_buf index; /* the content of the member that the rules name as `index` */
    uint64_t members;
    uint64_t bytes;
};

/* What a source knows of its archives. Every member but `place` is optional. */
struct ce_unpack_rules {
    /* Returns the member's path in the toolkit, or NULL to leave it out. `member` is a clean
     * relative path. */
    const char *(*place)(struct ce_unpacker *unpacker, const char *member, bool is_link);
    /* Returns an edit for the text file that is placed at `path`, or NULL. */
    ce_text_editor *(*editor_for)(const char *path);
    /* Names a member that states the digests of the files. Files that are not edited are then not
     * hashed, and are listed with a digest of zeroes for the source to fill in. */
    const char *index;
    /* Serves an archive of many components. It returns the unpacker that gets the member, or NULL
     * for none. A link that cannot be placed is then left out. */
    struct ce_unpacker *(*route)(void *user, const char *member);
    void *user; /* It is passed to `route`. */
    /* Takes the place of `place` for an archive of archives. It returns the rules for the inner
     * archive of this name, or NULL to skip it. */
    const struct ce_unpack_rules *(*rules_inside)(const char *member);
};

/* Unpacks any format that ce_archive_reader_open takes, as its bytes arrive. */
bool ce_unpack_stream(struct ce_unpacker *unpacker, const struct ce_stream *stream,
                      const struct ce_unpack_rules *rules, struct ce_error *err);
/* Reads the unpacker's input to its end, and then unpacks it as a zip on several threads. The rules
 * must name an `index`, and may use only `place` and `editor_for` besides. Links are refused. */
bool ce_unpack_zip(struct ce_unpacker *unpacker, const struct ce_unpack_rules *rules,
                   struct ce_error *err);
/* Completes the listing after an archive with an `index`. The source has written the digests that
 * the index states into `placed`; a file that has none there is hashed. */
bool ce_unpacker_complete_digests(struct ce_unpacker *unpacker, struct ce_error *err);
void ce_unpacker_free(struct ce_unpacker *unpacker);

#endif
