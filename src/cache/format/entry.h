/* An entry: the names, modes, times and links of a tree, and where each extent of each file is. */
#ifndef CUDAENV_CACHE_FORMAT_ENTRY_H
#define CUDAENV_CACHE_FORMAT_ENTRY_H

#include "cache/repo/packs.h"
#include "cudaenv/cache/cache.h"
#include "pack.h"
#include "tree.h"

#define CE_ENTRY_LIMIT (1 * CE_GIB)
/* The header, which holds the `info`, is within this many bytes. */
#define CE_ENTRY_HEADER_LIMIT 1024

struct ce_entry {
    struct ce_entry_info info;
    const char *folder; /* the working directory of a save with inputs, and otherwise "" */
    struct ce_strings patterns;
    struct ce_packs packs;
    struct ce_frames frames;
    struct ce_tree tree;
    /* The sources, from --inputs. Each file has one extent, in no frame, with the digest of it all.
     */
    struct ce_tree inputs;
};

/* Sets the entry's packs from its frames, and the counts in its info. */
void ce_entry_encode(struct ce_arena *arena, struct ce_entry *entry, struct ce_buf *bytes);
/* Both fail with CE_INTEGRITY for anything malformed or past a limit, and with CE_UNSUPPORTED for a
 * later format. A tree that decodes has only plain, distinct names below its roots, and no paths
 * yet. */
bool ce_entry_decode_header(struct ce_arena *arena, const struct ce_buf *bytes,
                            struct ce_entry_info *info, struct ce_error *err);
bool ce_entry_decode(struct ce_arena *arena, const struct ce_buf *bytes, struct ce_entry *entry,
                     struct ce_error *err);
/* Sets each node's path to its stored one, as "./build/a.o". */
void ce_tree_set_stored_paths(struct ce_arena *arena, struct ce_tree *tree);

#endif
