#include "stat_cache.h"

#include "cache/repo/repo.h"
#include "cudaenv/base/encoding.h"
#include "cudaenv/core/text.h"

/* The stored value has a record for each file: its state as it is in memory, the number of its
 * extents, and for each extent its size (doubled, plus one for a hole) and its digest. A checksum
 * covers the whole, since a wrong record would put wrong bytes into an entry. */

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

void ce_stat_cache_open(struct ce_index *index, const char *scope, struct ce_stat_cache *files)
{
    *files = (struct ce_stat_cache){.index = index, .scope = scope};
    ce_index_load(index, scope, &files->known);
    struct ce_cursor cursor = ce_cursor_over_checksummed(files->known.data, files->known.size);
    while (!cursor.bad && ce_cursor_left(&cursor)) {
        const void *state = ce_take_bytes(&cursor, sizeof(struct ce_file_state)), *rest = cursor.at;
        for (uint64_t count = ce_take_number(&cursor, ce_cursor_left(&cursor)); count--;)
            if (!(ce_take_number(&cursor, UINT64_MAX) & 1))
                ce_take_bytes(&cursor, sizeof(struct ce_digest));
        if (!cursor.bad)
            ce_map_insert(&files->by_state, state, sizeof(struct ce_file_state), rest);
    }
}

struct ce_extent *ce_stat_cache_find(const struct ce_stat_cache *files, struct ce_arena *arena,
                                     const struct ce_file_state *state, uint32_t *count)
{
    const char *record = ce_map_find(&files->by_state, state, sizeof *state);
    if (!record)
        return NULL;
    struct ce_cursor cursor =
        ce_cursor_over(record, (size_t)(files->known.data + files->known.size - record));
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

void ce_stat_cache_add(struct ce_stat_cache *files, const struct ce_file_state *state,
                       const struct ce_extent *extents, uint32_t count)
{
    ce_buf_add_bytes(&files->next, state, sizeof *state);
    ce_put_number(&files->next, count);
    for (uint32_t i = 0; i < count; i++) {
        ce_put_number(&files->next, extents[i].size << 1 | (extents[i].frame == CE_HOLE));
        if (extents[i].frame != CE_HOLE)
            ce_put_digest(&files->next, &extents[i].digest);
    }
}

void ce_stat_cache_close(struct ce_stat_cache *files, bool keep)
{
    struct ce_buf *next = &files->next;
    bool same = files->known.size == next->size + sizeof(struct ce_digest) &&
                !memcmp(files->known.data, ce_buf_text(next), next->size);
    ce_map_free(&files->by_state);
    ce_buf_free(&files->known);
    if (keep && next->size && !same) {
        ce_put_checksum(next);
        ce_index_store(files->index, files->scope, next);
    }
    ce_buf_free(next);
}

bool ce_file_state_can_await(const struct ce_file_state *state, int64_t now)
{
    return state->changed <= now;
}

void ce_file_state_await(const struct ce_file_state *state)
{
    for (int64_t now; now = ce_os_now(),
                      ce_file_state_can_await(state, now) && now < ce_stable_at(state->changed);)
        ce_os_sleep(ce_stable_at(state->changed) - now);
}

bool ce_file_state_equal(const struct ce_file_state *a, const struct ce_file_state *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}
