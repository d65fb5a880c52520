/* The locations of an entry say where its chunks are, without naming them.
 *
 * Take the distinct chunks of an entry in the order of their first use, as one stream of bytes. The
 * spans say which ranges of which frames hold that stream. So a gc can tell what an entry needs,
 * and can move it, without reading its file list or breaking its signature. */
#ifndef CUDAENV_CACHE_FORMAT_ENTRY_LOCATIONS_H
#define CUDAENV_CACHE_FORMAT_ENTRY_LOCATIONS_H

#include "cache/format/fields.h"
#include "cache/format/pack.h"
#include "cudaenv/core/memory.h"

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
/* Reads the packs and the frames as version 1 stored them. */
void ce_take_legacy_frames(struct ce_cursor *cursor, struct ce_arena *arena,
                           struct ce_frames *frames);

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

/* Extends the spans by the places of those extents that are new to the walk. */
void ce_spans_gather(struct ce_span_walk *walk, struct ce_arena *arena,
                     const struct ce_extent *extents, uint32_t count);
/* The inverse of ce_spans_gather: gives each extent its frame and offset. */
void ce_spans_scatter(struct ce_span_walk *walk, struct ce_extent *extents, uint32_t count);

#endif
