#include "inputs.h"

#include "cache/repo/repo.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/parallel.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "journal.h"
#include "stat_cache.h"
#include "walk.h"

struct recording {
    struct ce_cache *cache;
    struct ce_tree *tree;
    struct ce_stat_cache known;
};

static bool digest_input(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct recording *recording = user;
    struct ce_node *node = &recording->tree->items[index];
    struct ce_stat stat;
    if (node->kind == CE_NODE_SYMLINK && ce_os_stat_target(node->path, &stat, err) &&
        stat.type == CE_REGULAR) {
        node->kind = CE_NODE_FILE;
        node->stamp = ce_file_state_of(&stat);
    }
    if (node->kind != CE_NODE_FILE ||
        (node->extents = ce_stat_cache_find(&recording->known, recording->cache->arena,
                                            &node->stamp, &node->extent_count)))
        return true;
    node->extents = CE_NEW(recording->cache->arena, struct ce_extent, node->extent_count = 1);
    node->extents->size = node->stamp.size;
    ce_file_state_await(&node->stamp);
    if (!ce_sha256_of_file(node->path, &node->extents->digest, err) ||
        !ce_os_stat_target(node->path, &stat, err))
        return false;
    struct ce_file_state after = ce_file_state_of(&stat);
    return ce_file_state_equal(&after, &node->stamp) ||
           ce_fail(err, CE_FAILED, "the input %s changed while it was read", node->path);
}

bool ce_inputs_record(struct ce_cache *cache, const struct ce_strings *texts,
                      const struct ce_patterns *outputs, struct ce_tree *inputs,
                      struct ce_error *err)
{
    struct ce_patterns patterns;
    struct ce_walk walk = {
        .patterns = &patterns, .unless = outputs, .avoided = cache->root, .without_git = true};
    *inputs = (struct ce_tree){0};
    if (!texts->count)
        return true;
    if (!ce_patterns_parse(cache->arena, NULL, texts, &patterns, err) ||
        !ce_walk_patterns(cache->context, &walk, inputs, err))
        return false;
    if (!inputs->count)
        return ce_fail(err, CE_FAILED, "--inputs matches nothing outside the cached paths");
    struct recording recording = {.cache = cache, .tree = inputs};
    int64_t start = ce_os_now();
    ce_stat_cache_open(cache->index, ce_stat_cache_scope(cache->arena, "inputs", inputs),
                       &recording.known);
    bool ok = ce_parallel(cache->context->jobs, inputs->count, digest_input, &recording, err);
    CE_EACH (node, inputs)
        if (ok && node->kind == CE_NODE_FILE && ce_file_state_can_await(&node->stamp, start))
            ce_stat_cache_add(&recording.known, &node->stamp, node->extents, 1);
    ce_stat_cache_close(&recording.known, ok);
    return ok;
}

/* Maps the path that each recorded file has on this machine to its node. */
static bool index_recorded(struct ce_arena *arena, const struct ce_patterns *here,
                           struct ce_tree *recorded, struct ce_map *by_path, struct ce_error *err)
{
    CE_EACH (node, recorded) {
        if (node->parent != CE_NO_NODE)
            node->path = ce_path_join(arena, recorded->items[node->parent].path, node->name);
        else if (!ce_patterns_locate(arena, here, node->name, &node->path, err))
            return false;
        if (node->kind == CE_NODE_FILE && node->extent_count)
            ce_map_add(by_path, node->path, node);
    }
    return true;
}

/* ninja's log holds times later than the outputs' own, and the saver's clock may be ahead of ours.
 */
static int64_t time_after_outputs(const struct ce_entry *entry)
{
    int64_t newest = 0;
    CE_EACH (node, &entry->tree)
        newest = CE_MAX(newest, node->stamp.modified);
    return CE_MIN(newest, INT64_MAX - CE_SECOND) + CE_SECOND / 1000;
}

/* An input that is a link stands for the file that it points to. */
static bool set_time(struct ce_arena *arena, struct ce_journal *journal,
                     const struct ce_inputs *inputs, const struct ce_node *node, int64_t time,
                     struct ce_error *err)
{
    const char *place = node->target ? ce_resolve_path(arena, node->path)
                                     : ce_patterns_resolve(arena, &inputs->patterns, node->path);
    return ce_journal_set_metadata(journal, place, NULL, time, err);
}

bool ce_inputs_retime(const struct ce_context *context, struct ce_entry *entry,
                      const struct ce_inputs *current, const struct ce_strings *extras,
                      struct ce_journal *journal, uint64_t *changed, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_map recorded = {0};
    struct ce_tree different = {0};
    int64_t after = time_after_outputs(entry), oldest = INT64_MAX;
    bool ok = !current->tree.count ||
              index_recorded(arena, &current->patterns, &entry->inputs, &recorded, err);
    if (ok && current->tree.count && !recorded.count)
        ce_log(context, CE_NOTICE,
               "%s was saved without --inputs, so every source counts as changed", entry->info.key);
    CE_EACH (node, &current->tree) {
        if (!ok || node->kind != CE_NODE_FILE)
            continue;
        const struct ce_node *old = ce_map_get(&recorded, node->path);
        if (!old || !ce_digest_equal(&old->extents->digest, &node->extents->digest)) {
            CE_PUSH(arena, &different, *node);
            continue;
        }
        /* What a link points to gets its old time under its own name, if it is an input at all. */
        if (!node->target && old->stamp.modified / ce_os_traits.time_grain !=
                                 node->stamp.modified / ce_os_traits.time_grain) {
            ok = set_time(arena, journal, current, node, old->stamp.modified, err);
            oldest = CE_MIN(oldest, CE_MAX(old->stamp.modified, INT64_MIN + CE_SECOND));
        }
    }
    CE_EACH (path, extras)
        if (ok && oldest != INT64_MAX)
            ok = ce_journal_set_metadata(journal, *path, NULL, oldest - CE_SECOND, err);
    /* These come last, so that they win where two names lead to one file. */
    CE_EACH (node, &different)
        ok = ok && set_time(arena, journal, current, node, CE_MAX(after, ce_os_now()), err);
    *changed = different.count;
    ce_map_free(&recorded);
    return ok;
}
