#include "stat_cache.h"

#include "cache/format/encoding.h"
#include "cudaenv/core/text.h"

/* A record is the stamp as it is in memory, a count, and for each extent its
 * size, doubled and plus one for a hole, and its digest. The whole is sealed, since a wrong record
 * would mean wrong bytes in an entry. */

const char *ce_stat_cache_scope(struct ce_arena *arena, const char *kind,
                                const struct ce_tree *tree)
{
    struct ce_strings roots = {0};
    CE_EACH (node, tree)
        if (node->parent == CE_NO_NODE)
            CE_PUSH(arena, &roots, node->path);
    ce_strings_sort(&roots);
    return ce_format(arena, "%s\n%s", kind, ce_join(arena, &roots, "\n"));
}

void ce_stat_cache_open(struct ce_index *index, const char *scope, struct ce_stat_cache *stamps)
{
    *stamps = (struct ce_stat_cache){.index = index, .scope = scope};
    ce_index_begin(index, false);
    ce_index_load(index, scope, &stamps->known);
    ce_index_end(index);
    struct ce_cursor cursor = ce_cursor_over_checksummed(stamps->known.data, stamps->known.size);
    while (!cursor.bad && ce_cursor_left(&cursor)) {
        const void *stamp = ce_take_bytes(&cursor, sizeof(struct ce_file_state)), *rest = cursor.at;
        for (uint64_t count = ce_take_number(&cursor, ce_cursor_left(&cursor)); count--;)
            if (!(ce_take_number(&cursor, UINT64_MAX) & 1))
                ce_take_bytes(&cursor, sizeof(struct ce_digest));
        if (!cursor.bad)
            ce_map_insert(&stamps->by_stamp, stamp, sizeof(struct ce_file_state), rest);
    }
}

struct ce_extent *ce_stat_cache_find(const struct ce_stat_cache *stamps, struct ce_arena *arena,
                                     const struct ce_file_state *stamp, uint32_t *count)
{
    const char *record = ce_map_find(&stamps->by_stamp, stamp, sizeof *stamp);
    if (!record)
        return NULL;
    struct ce_cursor cursor =
        ce_cursor_over(record, (size_t)(stamps->known.data + stamps->known.size - record));
    *count = (uint32_t)ce_take_number(&cursor, UINT32_MAX);
    struct ce_extent *extents = CE_NEW(arena, struct ce_extent, *count);
    for (uint32_t i = 0; i < *count; i++) {
        uint64_t number = ce_take_number(&cursor, UINT64_MAX);
        extents[i].size = number >> 1;
        if (number & 1)
            extents[i].frame = CE_HOLE;
        else
            extents[i].digest = ce_take_digest(&cursor);
    }
    return extents;
}

void ce_stat_cache_add(struct ce_stat_cache *stamps, const struct ce_file_state *stamp,
                       const struct ce_extent *extents, uint32_t count)
{
    ce_buf_add_bytes(&stamps->next, stamp, sizeof *stamp);
    ce_put_number(&stamps->next, count);
    for (uint32_t i = 0; i < count; i++) {
        ce_put_number(&stamps->next, extents[i].size << 1 | (extents[i].frame == CE_HOLE));
        if (extents[i].frame != CE_HOLE)
            ce_put_digest(&stamps->next, &extents[i].digest);
    }
}

void ce_stat_cache_close(struct ce_stat_cache *stamps, bool keep)
{
    struct ce_buf *next = &stamps->next;
    bool same = stamps->known.size == next->size + sizeof(struct ce_digest) &&
                !memcmp(stamps->known.data, ce_buf_text(next), next->size);
    ce_map_free(&stamps->by_stamp);
    ce_buf_free(&stamps->known);
    if (keep && next->size && !same) {
        ce_put_checksum(next);
        ce_index_begin(stamps->index, true);
        ce_index_store(stamps->index, stamps->scope, next);
        ce_index_end(stamps->index);
    }
    ce_buf_free(next);
}

/* Linux's tick is at most 10 ms and Windows' 16. A time in whole seconds comes from a file system
 * whose tick may be two. */
int64_t ce_file_state_stable_at(const struct ce_file_state *stamp)
{
    return CE_MIN(stamp->changed, INT64_MAX - 3 * CE_SECOND) +
           (stamp->changed % CE_SECOND ? CE_SECOND / 50 : 2 * CE_SECOND);
}

bool ce_file_state_can_await(const struct ce_file_state *stamp, int64_t now)
{
    return stamp->changed <= now;
}

void ce_file_state_await(const struct ce_file_state *stamp)
{
    for (int64_t now; now = ce_os_now(),
                      ce_file_state_can_await(stamp, now) && now < ce_file_state_stable_at(stamp);)
        ce_os_sleep(ce_file_state_stable_at(stamp) - now);
}

bool ce_file_state_equal(const struct ce_file_state *a, const struct ce_file_state *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}
