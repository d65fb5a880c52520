/* The units in which content is stored: chunks, which make frames, which make packs. */
#ifndef CUDAENV_CACHE_FORMAT_PACK_H
#define CUDAENV_CACHE_FORMAT_PACK_H

#include "tree.h"

/* Content-defined chunking. A rolling hash of the content chooses the cuts, so an insertion changes
 * only the chunks around it. */

#define CE_CHUNK_LEAST (64 * CE_KIB)
#define CE_CHUNK_MOST (256 * CE_KIB)

/* Returns the length of the first chunk. The caller gives at least CE_CHUNK_MOST bytes, or all that
 * are left. */
size_t ce_chunk_length(const unsigned char *bytes, size_t size);

/* A frame is the unit of compression: several chunks, one after another, as one zstd frame.
 * Frames are stored in packs. */

/* A writer closes a frame once it holds this many bytes of chunks. */
#define CE_FRAME_TARGET (4 * CE_MIB)
/* No frame is larger than this, compressed or not. */
#define CE_FRAME_LIMIT (16 * CE_MIB)

struct ce_chunk {
    struct ce_digest digest;
    uint32_t size;
};

struct ce_frames {
    CE_VECTOR(struct ce_frame);
};

struct ce_pack {
    struct ce_digest name; /* the digest of its table */
    uint64_t size;
    bool bare_name;          /* The name of its object has no prefix, as in version 1. */
    struct ce_frames frames; /* empty unless its table was read or written */
};

struct ce_frame {
    struct ce_digest digest; /* of the compressed bytes */
    struct ce_pack *pack;
    uint64_t offset; /* in the pack */
    uint32_t size;
    uint32_t raw_size;
    uint32_t chunk_count;
    bool is_copied; /* This run has put a remote's frame into the local cache, or checked it there.
                     */
    /* This is NULL unless the frame was just built or was read from a pack's table. */
    struct ce_chunk *chunks;
    /* ce_frame_unpack checks that these extents have their digests. A signature covers the digests
     * of chunks but not those of frames, so a reader that trusts only some keys needs this. */
    struct {
        CE_VECTOR(const struct ce_extent *);
    } expected;
};

/* Collects chunks for one frame at a time. It starts zeroed and belongs to one thread. */
struct ce_frame_builder {
    struct ce_buf raw;
    struct ce_buf chunks;
    struct ce_buf packed;
    struct ZSTD_CCtx_s *zstd;
};

/* Appends a chunk, which starts at the size that `raw` had before the call. */
void ce_frame_builder_add(struct ce_frame_builder *builder, const struct ce_chunk *chunk,
                          const void *bytes);
bool ce_frame_builder_is_full(const struct ce_frame_builder *builder);
/* Compresses the chunks into `packed` at zstd's `level`, describes the result in `frame`, which has
 * no pack yet, and makes the builder ready for the next frame. */
bool ce_frame_builder_finish(struct ce_frame_builder *builder, struct ce_arena *arena, int level,
                             struct ce_frame *frame, struct ce_error *err);
void ce_frame_builder_free(struct ce_frame_builder *builder);

/* The buffers with which one thread reads frames. It starts zeroed. */
struct ce_frame_reader {
    struct ce_buf packed;
    struct ce_buf raw;
    struct ZSTD_DCtx_s *zstd;
};

/* Fails with CE_INTEGRITY unless the compressed `bytes` have the frame's digest. */
bool ce_frame_check(const struct ce_frame *frame, const void *bytes, struct ce_error *err);
/* Decompresses `bytes`, which must have passed ce_frame_check, into the reader's `raw`. */
bool ce_frame_decompress(struct ce_frame_reader *reader, const struct ce_frame *frame,
                         const void *bytes, struct ce_error *err);
/* Checks the compressed `bytes` and decompresses them. */
bool ce_frame_unpack(struct ce_frame_reader *reader, const struct ce_frame *frame,
                     const void *bytes, struct ce_error *err);
void ce_frame_reader_free(struct ce_frame_reader *reader);

/* A pack is the unit of storage: frames, followed by a table of them and of their chunks. */

#define CE_PACK_LIMIT (1 * CE_GIB)
/* The last bytes of a pack give the size of its table. */
#define CE_PACK_TRAILER_SIZE 4

struct ce_packs {
    CE_VECTOR(struct ce_pack *);
};

/* Appends a frame to a pack that is being built in `bytes`, and sets the frame's pack and offset.
 * Both the pack and the buffer start zeroed. */
void ce_pack_add_frame(struct ce_arena *arena, struct ce_pack *pack, struct ce_frame *frame,
                       const void *packed, struct ce_buf *bytes);
/* Appends the table, and gives the pack its name and its final size. */
void ce_pack_finish(struct ce_pack *pack, struct ce_buf *bytes);

/* Returns how many of the pack's last bytes ce_pack_decode_table needs, or 0 if the pack is
 * damaged. `tail` holds at least the trailer. */
uint64_t ce_pack_tail_size(const struct ce_pack *pack, const struct ce_buf *tail);
/* Fills in the frames of a pack whose name and size are set, from its last bytes. Fails with
 * CE_INTEGRITY for damage, and with CE_UNSUPPORTED for a later format. */
bool ce_pack_decode_table(struct ce_arena *arena, const struct ce_buf *tail, struct ce_pack *pack,
                          struct ce_error *err);

#endif
