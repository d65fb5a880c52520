/* An entry is a tree of files under a key. It has three parts:
 *
 * - The header gives the key and the totals.
 * - The file list gives names, modes, times and the digests of chunks. A large one is itself stored
 *   as chunks, so that entries share it as they share content.
 * - The locations say where the chunks are. A gc changes them when it repacks.
 *
 * A signature covers the first two. Entries come from other machines, so decoding believes nothing
 * unchecked: it fails with CE_INTEGRITY for what is malformed or past a limit, and with
 * CE_UNSUPPORTED for a later format. */
#ifndef CUDAENV_CACHE_FORMAT_ENTRY_H
#define CUDAENV_CACHE_FORMAT_ENTRY_H

#include "cudaenv/core/memory.h"
#include "fields.h"
#include "pack.h"

/* The locations of an entry say where its chunks are, without naming them.
 *
 * Take the distinct chunks of an entry in the order of their first use, as one stream of bytes. The
 * spans say which ranges of which frames hold that stream. So a gc can tell what an entry needs,
 * and can move it, without reading its file list or breaking its signature. */

/* A range of a frame's uncompressed bytes, which holds one or more whole chunks. */
struct ce_span {
    uint32_t frame;
    uint32_t offset;
    uint32_t size;
};

struct ce_spans {
    CE_VECTOR(struct ce_span);
};

/* Returns the distinct packs that hold these frames. */
struct ce_packs ce_packs_of(struct ce_arena *arena, const struct ce_frames *frames);

void ce_put_locations(struct ce_buf *buf, const struct ce_frames *frames,
                      const struct ce_spans *spans);
/* Every span that decodes is within its frame, and every frame within its pack. */
void ce_take_locations(struct ce_cursor *cursor, struct ce_arena *arena, struct ce_frames *frames,
                       struct ce_spans *spans);

/* Locations as an object of their own, which a gc writes for an entry that it has repacked.
 * Decoding returns false, and changes nothing, if the object is damaged. */
void ce_locations_encode(const struct ce_frames *frames, const struct ce_spans *spans,
                         struct ce_buf *bytes);
bool ce_locations_decode(struct ce_arena *arena, const struct ce_buf *bytes,
                         struct ce_frames *frames, struct ce_spans *spans);

/* A pass over the extents of an entry, in order. Set `spans`, zero the rest, and free `seen`. */
struct ce_span_walk {
    struct ce_spans *spans;
    struct ce_map seen;
    size_t next;   /* the span that holds the next new chunk */
    uint32_t used; /* the bytes of that span before the chunk */
    bool bad;      /* The spans do not fit the chunks. */
};

/* Gives each extent its frame and offset. */
void ce_spans_scatter(struct ce_span_walk *walk, struct ce_extent *extents, uint32_t count);

/* The name of an entry's object starts with this. */
#define CE_ENTRY_PREFIX "e-"
/* Neither an entry's object nor its file list is larger than this. */
#define CE_ENTRY_LIMIT (1 * CE_GIB)
/* The header is within this many bytes of the start. */
#define CE_ENTRY_HEADER_LIMIT (8 * CE_KIB)
/* A save keeps a file list up to this size in the entry's own object. */
#define CE_INLINE_LIST_TARGET (32 * CE_KIB)

struct ce_file_list {
    struct ce_digest digest;
    uint64_t size;
    const void *bytes; /* NULL until it has been encoded or read */
    /* A list that is stored as chunks has them here. Otherwise it is in the entry's object. */
    struct ce_extent *chunks;
    uint32_t chunk_count;
};

struct ce_entry {
    struct ce_entry_info info;
    struct ce_signing signing;
    const char *copy_of; /* In a local copy, this names the remote. Otherwise it is "". */

    struct ce_file_list list;
    const char *folder; /* the working directory of a save with inputs, and otherwise "" */
    struct ce_strings patterns;
    struct ce_attributes attributes;
    struct ce_tree tree;
    /* These are the sources, from --inputs. Each file has one extent, which is in no frame and has
     * the digest of the whole file. */
    struct ce_tree inputs;

    struct ce_frames frames;
    struct ce_spans spans;
};

/* Writing takes three steps. This one sets `list` and the totals from the tree and what goes with
 * it. The caller may then store the list as chunks. */
void ce_entry_encode_file_list(struct ce_arena *arena, struct ce_entry *entry);
/* Returns the digest of everything that a signature covers. It also tells this entry apart from
 * others that had its key. */
struct ce_digest ce_entry_id(const struct ce_entry *entry);
/* Appends the entry's object. It sets `spans` and `info.stored` from the places of the chunks. */
void ce_entry_encode(struct ce_arena *arena, struct ce_entry *entry, struct ce_buf *bytes);

/* Needs no more than the first CE_ENTRY_HEADER_LIMIT bytes. */
bool ce_entry_decode_header(struct ce_arena *arena, const struct ce_buf *bytes,
                            struct ce_entry_info *info, struct ce_error *err);
/* Decodes an entry's object. The entry still lacks what its file list holds. */
bool ce_entry_decode(struct ce_arena *arena, const struct ce_buf *bytes, struct ce_entry *entry,
                     struct ce_error *err);
/* Gives the chunks of the file list their places, from `spans`, so that the caller can read them.
 */
bool ce_entry_locate_file_list(struct ce_entry *entry, struct ce_error *err);
/* Completes the entry from `list.bytes`. The trees then have only plain, distinct names below their
 * roots, and no paths yet. */
bool ce_entry_decode_file_list(struct ce_arena *arena, struct ce_entry *entry,
                               struct ce_error *err);
/* Makes ce_frame_unpack check the digest of each chunk of the tree. */
void ce_entry_expect_chunks(struct ce_arena *arena, struct ce_entry *entry);

/* Sets each node's path to its stored one, such as "./build/a.o". */
void ce_tree_set_stored_paths(struct ce_arena *arena, struct ce_tree *tree);

/* The steps below are the same in every version, so v1.c uses them too. */

/* Reads the header, which has a checksum of its own and may end before the labels. Unless `body` is
 * NULL, this also checks the whole object, and gives a cursor over what follows the header. */
bool ce_entry_unwrap(struct ce_arena *arena, const struct ce_buf *bytes, const char *magic,
                     unsigned format, struct ce_entry_info *info, struct ce_cursor *body,
                     struct ce_error *err);
bool ce_entry_fail_malformed(struct ce_error *err);
/* Sets `spans` from the places of the chunks. */
void ce_entry_gather_spans(struct ce_arena *arena, struct ce_entry *entry);
/* These read a pack up to its size, and a frame in one of `packs` up to its digest. */
struct ce_pack *ce_take_pack(struct ce_cursor *cursor, struct ce_arena *arena);
struct ce_frame ce_take_frame(struct ce_cursor *cursor, const struct ce_packs *packs);
/* Reads the entry's folder and patterns. */
void ce_take_paths(struct ce_cursor *body, struct ce_arena *arena, struct ce_entry *entry);
/* Reads the name, the mode, the time and any target of a node whose kind is set. */
void ce_take_node_details(struct ce_cursor *body, struct ce_arena *arena, uint64_t *time,
                          struct ce_node *node);
/* The first makes room for a file's extents, and the second reads the size and digest of one. */
void ce_take_extent_count(struct ce_cursor *body, const struct ce_cursor *digests,
                          struct ce_arena *arena, bool is_input, struct ce_node *node);
void ce_take_extent(struct ce_cursor *body, struct ce_cursor *digests, struct ce_node *node,
                    uint32_t index);

#endif
