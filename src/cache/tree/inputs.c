#include "inputs.h"

#include "cache/repo/repo.h"
#include "cudaenv/base/context.h"
#include "cudaenv/core/text.h"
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

/* Git keeps no empty folders, so only files count, and the sum does not depend on their order. */
struct ce_digest ce_inputs_digest(const struct ce_tree *inputs)
{
    struct ce_sha256 *hash = ce_sha256_new();
    struct ce_digest sum = {0};
    CE_EACH (node, inputs) {
        if (node->kind != CE_NODE_FILE || !node->extent_count)
            continue;
        ce_sha256_add(hash, &node->extents->digest, sizeof node->extents->digest);
        for (const struct ce_node *each = node;; each = &inputs->items[each->parent]) {
            ce_sha256_add(hash, each->name, strlen(each->name) + 1);
            if (each->parent == CE_NO_NODE)
                break;
        }
        struct ce_digest file = ce_sha256_finish(hash);
        for (size_t i = 0; i < sizeof sum.bytes; i++)
            sum.bytes[i] ^= file.bytes[i];
    }
    ce_sha256_free(hash);
    return sum;
}
