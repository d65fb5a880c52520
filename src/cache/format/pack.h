/* A pack is the unit of storage: frames, followed by a table of them and of their chunks. */
#ifndef CUDAENV_CACHE_FORMAT_PACK_H
#define CUDAENV_CACHE_FORMAT_PACK_H

#include "frame.h"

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
