/* Marks are empty objects, through whose names machines tell each other about packs. */
#ifndef CUDAENV_CACHE_REPO_MARKS_H
#define CUDAENV_CACHE_REPO_MARKS_H

#include "cache/format/pack.h"
#include "cudaenv/core/memory.h"
#include "repo.h"

enum ce_mark_kind {
    CE_MARK_SUSPECT,  /* A reader found damage in the pack. */
    CE_MARK_RETIRED,  /* A gc has copied what is needed of the pack, and a later one deletes it. */
    CE_MARK_DELETING, /* A gc is about to delete the pack, unless an entry needs it by then. */
    CE_MARK_KINDS,
};

/* The marks as one listing showed them. */
struct ce_marks {
    struct ce_objects objects;
    struct ce_map by_pack[CE_MARK_KINDS];
};

/* The caller frees the marks, also after a failure. */
bool ce_marks_list(struct ce_cache *cache, struct ce_marks *marks, struct ce_error *err);
void ce_marks_free(struct ce_marks *marks);
/* Returns the pack's mark of this kind, or NULL. */
const struct ce_object *ce_marks_find(const struct ce_marks *marks, enum ce_mark_kind kind,
                                      const struct ce_pack *pack);
/* Returns whether the pack has a mark of any kind, so that no new entry should use it. */
bool ce_marks_forbid(const struct ce_marks *marks, const struct ce_pack *pack);

/* Returns a mark's name with its folder. `run` tells one gc's mark from another's, or is NULL. */
const char *ce_mark_name(struct ce_arena *arena, enum ce_mark_kind kind, const struct ce_pack *pack,
                         const char *run);
/* Returns false for a name, without its folder, that is not that of a pack's mark. */
bool ce_mark_parse(struct ce_arena *arena, const char *name, enum ce_mark_kind *kind,
                   struct ce_digest *pack);
/* Writes an empty object. It fails under --read-only. */
bool ce_mark_write(struct ce_cache *cache, const char *name, struct ce_error *err);

#endif
