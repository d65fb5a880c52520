/* Unpacking an archive into a staging folder, before its digest has been checked.
 *
 * Only folders and regular files are written. Symbolic links go into the listing alone, so no
 * member can be written through one. A member that would leave the folder is CE_INTEGRITY. */
#ifndef CUDAENV_TOOLKIT_SOURCE_UNPACK_H
#define CUDAENV_TOOLKIT_SOURCE_UNPACK_H

#include "cudaenv/base/libarchive.h"
#include "toolkit/catalog/archive.h"
#include "toolkit/home/store.h"

#define CE_MEMBER_LIMIT 500000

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

/* Checking, placing and listing an archive's members, whatever the archive's format is. */

/* The limit for a member that is read into memory, to be edited or parsed. */
#define CE_TEXT_MEMBER_LIMIT (16 * CE_MIB)

/* Fails with CE_INTEGRITY, as "its member 'NAME' " and the reason. */
bool ce_member_refuse(struct ce_unpacker *unpacker, const char *member, const char *reason,
                      struct ce_error *err);
/* Counts a member, and refuses one too many or a name that leaves the archive's folder. */
bool ce_member_check(struct ce_unpacker *unpacker, const char *name, struct ce_error *err);
/* Counts unpacked bytes, and refuses more than 64 GiB. */
bool ce_member_count_bytes(struct ce_unpacker *unpacker, uint64_t size, struct ce_error *err);

/* Sets `file` to a new one that has the member's path in the toolkit, or to NULL when the member
 * is not wanted. It is not in the listing until ce_member_list. */
bool ce_member_place(struct ce_unpacker *unpacker, const struct ce_unpack_rules *rules,
                     const char *member, bool is_link, struct ce_listed **file,
                     struct ce_error *err);
void ce_member_list(struct ce_unpacker *unpacker, const struct ce_listed *file);

/* Makes the folders above a placed file, and sets `full` to its path on disk. */
bool ce_member_make_parents(struct ce_unpacker *unpacker, const char *path, const char **full,
                            struct ce_error *err);
/* Returns the source's edit or the layout's for a placed file, or NULL. */
ce_text_editor *ce_member_editor(const struct ce_unpack_rules *rules, const char *path);
/* Writes the edited text, and sets the size and the digest of `file`. */
bool ce_member_write_edited(struct ce_arena *arena, ce_text_editor *edit, const char *text,
                            const struct ce_file *output, struct ce_listed *file,
                            struct ce_error *err);
/* Gives a written file the mode and the time that it is listed with, and closes it. */
bool ce_member_close(struct ce_file *output, const struct ce_listed *file, struct ce_error *err);

/* A member as a zip's central directory states it. libarchive gives no access to the compressed
 * bytes, and so cannot feed a faster inflater or several threads. */
struct ce_zip_member {
    const char *name;
    const unsigned char *data; /* points into the zip */
    uint64_t data_size;
    uint64_t size; /* once it is unpacked */
    bool deflated; /* otherwise it is stored as it is */
    uint32_t mode; /* a Unix file type and permissions, or 0 from other systems */
    int64_t modified;
};

struct ce_zip_members {
    CE_VECTOR(struct ce_zip_member);
};

/* Lists the members of a whole zip file, Zip64 included. Anything malformed, encrypted or
 * compressed in another way than deflate is CE_INTEGRITY, as are more than `limit` members. */
bool ce_zip_read_directory(struct ce_arena *arena, const unsigned char *bytes, size_t size,
                           uint64_t limit, struct ce_zip_members *members, struct ce_error *err);

#endif
