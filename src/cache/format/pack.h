/* Packs: frames of compressed chunks, followed by a table of them. */
#ifndef CUDAENV_CACHE_FORMAT_PACK_H
#define CUDAENV_CACHE_FORMAT_PACK_H

#include "cache/repo/repo.h"

#define CE_FRAME_TARGET (4 * CE_MIB)
#define CE_FRAME_LIMIT (16 * CE_MIB) /* compressed or not */
#define CE_PACK_LIMIT (1 * CE_GIB)

struct ce_chunk {
    struct ce_digest digest;
    uint32_t size;
};

struct ce_frame {
    struct ce_digest digest; /* of the compressed bytes */
    struct ce_pack *pack;
    uint64_t offset;
    uint32_t size;
    uint32_t raw_size;
    struct ce_chunk *chunks; /* only where it comes from a pack's table or a save */
    uint32_t chunk_count;
    bool damaged;
};

struct ce_frames {
    CE_VECTOR(struct ce_frame);
};

struct ce_pack {
    struct ce_digest name; /* the digest of its table */
    uint64_t size;
    struct ce_frames frames; /* only where its table was read or written */
};

struct ce_packs {
    CE_VECTOR(struct ce_pack *);
};

/* Fills in the frames of a pack whose name and size are set. Damage is CE_INTEGRITY. */
bool ce_pack_read_table(struct ce_cache *cache, struct ce_arena *arena, struct ce_pack *pack,
                        struct ce_error *err);
bool ce_pack_parse_table(struct ce_arena *arena, const void *table, size_t size,
                         struct ce_pack *pack, struct ce_error *err);
/* Reads the bytes of frames that follow each other in one pack, perhaps with gaps. A pack that is
 * absent or short is CE_INTEGRITY. */
bool ce_frames_fetch(struct ce_cache *cache, const struct ce_frame *first,
                     const struct ce_frame *last, struct ce_buf *bytes, struct ce_error *err);
/* `bytes` are the frame's own. A mismatch is CE_INTEGRITY. */
bool ce_frame_check(const struct ce_frame *frame, const void *bytes, struct ce_error *err);

/* One thread's buffers for reading frames. Starts zeroed. */
struct ce_frame_reader {
    struct ce_buf packed;
    struct ce_buf raw;
    struct ZSTD_DCtx_s *zstd;
};

/* Checks the frame's bytes and decompresses them into `raw`. */
bool ce_frame_unpack(struct ce_frame_reader *reader, const struct ce_frame *frame,
                     const void *bytes, struct ce_error *err);
/* Fetches one frame into `packed` and unpacks it. */
bool ce_frame_read(struct ce_cache *cache, struct ce_frame_reader *reader,
                   const struct ce_frame *frame, struct ce_error *err);
void ce_frame_reader_free(struct ce_frame_reader *reader);

/* Gathers frames from any thread into packs, and stores each as it fills. */
struct ce_pack_writer;

struct ce_pack_writer *ce_pack_writer_new(struct ce_cache *cache);
/* Sets the frame's pack and offset. The pack has its name and size once it is stored. */
bool ce_pack_writer_add(struct ce_pack_writer *writer, struct ce_frame *frame, const void *bytes,
                        struct ce_error *err);
/* Stores the last pack. `packs` are all that this writer has stored. */
bool ce_pack_writer_flush(struct ce_pack_writer *writer, struct ce_packs *packs,
                          struct ce_error *err);
/* Drops a pack that was not stored. Takes NULL. */
void ce_pack_writer_free(struct ce_pack_writer *writer);

#endif
