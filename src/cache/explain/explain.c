#include "cudaenv/cache/explain.h"

#include "cache/key/key.h"
#include "cache/key/variant.h"
#include "cache/repo/candidates.h"
#include "cache/repo/entries.h"
#include "cache/restore/search.h"
#include "cache/tree/location.h"
#include "cache/tree/patterns.h"
#include "cache/tree/scan.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"

#define SEPARATORS "-_/;:=, "
/* Of the prefixes that end with a word, this many of the shortest and of the longest are tried. */
#define PREFIXES_PER_END 4
#define ENTRIES_PER_PREFIX 20

struct best {
    const char *key;
    int64_t created;
    int64_t score;
};

/* A word in common counts for more than a word that only the other key has counts against. */
static int64_t likeness(const char *key, const char *other)
{
    struct ce_arena arena = {0};
    struct ce_strings ours = ce_words(&arena, key, SEPARATORS);
    struct ce_strings theirs = ce_words(&arena, other, SEPARATORS);
    int64_t common = 0;
    CE_EACH (word, &ours)
        common += ce_strings_has(&theirs, *word);
    int64_t score = common ? common * CE_KEY_LIMIT * 2 - (int64_t)theirs.count : 0;
    ce_arena_free(&arena);
    return score;
}

static struct ce_strings prefixes_of(struct ce_arena *arena, const char *scope, const char *key)
{
    struct ce_strings all = {0}, chosen = {0};
    for (const char *at = key; (at = strpbrk(at, SEPARATORS)); at++)
        CE_PUSH(arena, &all, ce_copy_bytes(arena, key, (size_t)(at + 1 - key)));
    for (size_t i = 0; i < all.count; i++)
        if (i < PREFIXES_PER_END || i + PREFIXES_PER_END >= all.count)
            ce_strings_add_once(arena, &chosen, ce_scoped_prefix(arena, scope, all.items[i]));
    ce_strings_add_once(arena, &chosen, CE_SCOPE_START);
    ce_strings_add_once(arena, &chosen, "");
    return chosen;
}

static bool consider_prefix(struct ce_cache *cache, const char *prefix, const char *key,
                            int64_t before, struct best *best, struct ce_error *err)
{
    struct ce_candidates *candidates = ce_candidates_new(cache, prefix, NULL);
    for (unsigned i = 0; i < ENTRIES_PER_PREFIX; i++) {
        const struct ce_entry_info *info;
        if (!ce_candidates_next(candidates, &info, err))
            return false;
        if (!info)
            break;
        if (before && info->created >= before)
            continue;
        const char *unscoped = ce_after_scope(info->key);
        int64_t score = likeness(key, unscoped ? unscoped : info->key);
        if (score > best->score || (score && score == best->score && info->created > best->created))
            *best = (struct best){info->key, info->created, score};
    }
    return true;
}

/* Finds the entry whose key is most like `key`. Keys are compared word by word, without their
 * scopes, and the newer entry wins a tie. `scope` is that of the caller's paths, or "". Unless
 * `before` is 0, only entries that were saved before that time count. `stored_key` is NULL when no
 * entry has a word in common.
 *
 * GitHub's cache cannot be listed without a token, and other remotes may be large. So the search
 * asks for the newest entries of a few prefixes of the key, as a restore would. */
static bool nearest_entry(struct ce_cache *cache, const char *scope, const char *key,
                          int64_t before, const char **stored_key, struct ce_error *err)
{
    struct ce_strings prefixes = prefixes_of(cache->arena, scope, key);
    struct best best = {0};
    CE_EACH (prefix, &prefixes)
        if (!consider_prefix(cache, *prefix, key, before, &best, err))
            return false;
    *stored_key = best.key;
    return true;
}

struct explainer {
    struct ce_cache *cache;
    struct ce_arena *arena;
    const struct ce_cache_paths *where;
    struct ce_patterns paths;
    struct ce_entry entry;
    struct ce_explanation *explanation;
};

static void add(struct explainer *explainer, struct ce_difference difference)
{
    CE_PUSH(explainer->arena, &explainer->explanation->differences, difference);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct ce_changed_file *)a)->name,
                  ((const struct ce_changed_file *)b)->name);
}

static void compare_files(struct ce_arena *arena, const struct ce_key_part *now,
                          const struct ce_key_part *then, bool with_added,
                          struct ce_difference *difference)
{
    struct ce_map old = {0}, new = {0};
    CE_EACH (file, &then->files)
        ce_map_add(&old, file->name, file);
    CE_EACH (file, &now->files) {
        const struct ce_hashed_file *twin = ce_map_get(&old, file->name);
        ce_map_add(&new, file->name, file);
        if (twin ? memcmp(&twin->digest, &file->digest, CE_RECORDED_DIGEST_SIZE) != 0 : with_added)
            CE_PUSH(arena, &difference->files,
                    (struct ce_changed_file){file->name, twin ? "changed" : "added"});
    }
    CE_EACH (file, &then->files)
        if (!ce_map_get(&new, file->name))
            CE_PUSH(arena, &difference->files, (struct ce_changed_file){file->name, "removed"});
    CE_SORT(&difference->files, by_name);
    ce_map_free(&old);
    ce_map_free(&new);
}

static const char *files_differ(struct ce_arena *arena, size_t count)
{
    return ce_plural(arena, count, "file differs", "files differ");
}

/* A {hash:...} whose patterns were edited is still best compared with the old one. */
static const struct ce_key_part *counterpart(const struct ce_key_part *part,
                                             const struct ce_key_parts *others)
{
    const struct ce_key_part *hash = NULL;
    CE_EACH (other, others) {
        if (ce_equal(other->placeholder, part->placeholder))
            return other;
        if (!hash && other->files.count && part->files.count)
            hash = other;
    }
    return hash;
}

static void compare_part(struct explainer *explainer, const struct ce_key_part *now,
                         const struct ce_key_part *then)
{
    struct ce_arena *arena = explainer->arena;
    const char *name = ce_format(arena, "{%s}", now->placeholder);
    struct ce_difference difference = {
        .kind = "placeholder", .name = name, .now = now->value, .then = then->value};
    compare_files(arena, now, then, true, &difference);
    if (difference.files.count)
        difference.message =
            ce_format(arena, "In %s, %s", name, files_differ(arena, difference.files.count));
    else if (now->files.count)
        difference.message = ce_format(arena, "%s takes the same files in another order", name);
    else
        difference.message =
            ce_format(arena, "%s is %s, and was %s", name, now->value, then->value);
    add(explainer, difference);
}

/* Shows the two keys from the first word in which they differ to the last. */
static void compare_texts(struct explainer *explainer, const char *now, const char *then)
{
    size_t start = 0, now_end = strlen(now), then_end = strlen(then);
    for (size_t i = 0; now[i] && now[i] == then[i]; i++)
        if (now[i] == '-')
            start = i + 1;
    for (size_t i = now_end, j = then_end; i > start && j > start && now[--i] == then[--j];)
        if (now[i] == '-')
            now_end = i, then_end = j;
    now = ce_copy_bytes(explainer->arena, now + start, now_end - start);
    then = ce_copy_bytes(explainer->arena, then + start, then_end - start);
    const char *message =
        ce_format(explainer->arena, "The key has '%s' where that entry has '%s'", now, then);
    add(explainer,
        (struct ce_difference){.kind = "text", .now = now, .then = then, .message = message});
}

static bool has_same_files(const struct explainer *explainer, const struct ce_key_part *now,
                           const struct ce_key_part *then)
{
    struct ce_difference difference = {0};
    compare_files(explainer->arena, now, then, true, &difference);
    return !difference.files.count;
}

/* `rest` is the key as it would be with the old values, so it shows what else has changed. */
static void compare_keys(struct explainer *explainer, const struct ce_key *key, const char *old_key)
{
    struct ce_key_parts old_parts = ce_entry_key_parts(explainer->arena, &explainer->entry);
    struct ce_buf rest = {0};
    size_t copied = 0;
    CE_EACH (part, &key->parts) {
        const struct ce_key_part *old = counterpart(part, &old_parts);
        if (!old || (ce_equal(old->value, part->value) && has_same_files(explainer, part, old)))
            continue;
        compare_part(explainer, part, old);
        ce_buf_add_bytes(&rest, key->text + copied, part->offset - copied);
        ce_buf_add(&rest, old->value);
        copied = part->offset + strlen(part->value);
    }
    ce_buf_add(&rest, key->text + copied);
    if (!ce_equal(ce_buf_text(&rest), old_key))
        compare_texts(explainer, ce_buf_text(&rest), old_key);
    ce_buf_free(&rest);
}

/* Names each input by its stored path, which is the same on every machine. */
static struct ce_key_part files_of(struct ce_arena *arena, struct ce_tree *inputs)
{
    struct ce_key_part part = {0};
    ce_tree_set_stored_paths(arena, inputs);
    CE_EACH (node, inputs) {
        const char *name = ce_after(node->path, "./") ? node->path + 2 : node->path;
        if (node->kind == CE_NODE_FILE && node->extent_count)
            CE_PUSH(arena, &part.files,
                    (struct ce_hashed_file){.name = name, .digest = node->extents->digest});
    }
    return part;
}

/* An entry keeps the roots of its inputs but not their patterns, so without the caller's patterns
 * there is no telling which files are new. */
static bool compare_inputs(struct explainer *explainer, struct ce_error *err)
{
    struct ce_arena *arena = explainer->arena;
    struct ce_strings texts = explainer->where->inputs;
    struct ce_patterns outputs;
    struct ce_tree current;
    bool given = texts.count;
    CE_EACH (node, &explainer->entry.inputs)
        if (!given && node->parent == CE_NO_NODE)
            CE_PUSH(arena, &texts, ce_glob_escape(arena, node->name));
    if (!explainer->entry.inputs.count)
        return true;
    if (!ce_patterns_parse_for(arena, explainer->where, &explainer->entry.patterns, &outputs, err))
        return false;
    if (!ce_inputs_record(explainer->cache, &texts, &outputs, &current, err)) {
        if (given || err->kind == CE_INTERRUPTED)
            return false;
        const char *message = ce_format(arena, "Its inputs cannot be compared: %s", err->message);
        add(explainer, (struct ce_difference){.kind = "inputs", .message = message});
        return true;
    }
    struct ce_key_part now = files_of(arena, &current);
    struct ce_key_part then = files_of(arena, &explainer->entry.inputs);
    struct ce_difference difference = {.kind = "inputs"};
    compare_files(arena, &now, &then, given, &difference);
    difference.message =
        ce_format(arena, "Among the inputs, %s", files_differ(arena, difference.files.count));
    if (difference.files.count)
        add(explainer, difference);
    return true;
}

static void compare_paths(struct explainer *explainer, const char *stored_key)
{
    struct ce_arena *arena = explainer->arena;
    const struct ce_cache_paths *where = explainer->where;
    const char *then = ce_join(arena, &explainer->entry.patterns, ", ");
    struct ce_difference difference = {.kind = "paths", .then = then};
    struct ce_strings texts = {0};
    CE_EACH (pattern, &explainer->paths)
        CE_PUSH(arena, &texts, pattern->text);
    if (texts.count &&
        !ce_scope_fits(arena, ce_scope_of(arena, &explainer->paths), where, &explainer->entry)) {
        difference.now = ce_join(arena, &texts, ", ");
        difference.message =
            ce_format(arena, "The paths are %s, and were %s", difference.now, then);
    } else if (!texts.count && ce_after_scope(stored_key) && !explainer->explanation->exact) {
        difference.message = ce_format(
            arena, "It was saved with --match-paths, so it is found only with its paths: %s", then);
    }
    if (difference.message)
        add(explainer, difference);
}

static void compare_circumstances(struct explainer *explainer, const struct ce_strings *command)
{
    struct ce_location then = ce_location_of_entry(&explainer->entry);
    struct ce_location now =
        ce_location_here(explainer->cache->context, explainer->where, explainer->paths.current);
    const char *moved = ce_location_difference(explainer->arena, &then, &now);
    if (ce_entry_has_other_command(&explainer->entry, command))
        add(explainer, (struct ce_difference){.kind = "command",
                                              .message = "It was built by another command"});
    if (moved)
        add(explainer,
            (struct ce_difference){.kind = "location",
                                   .message = ce_format(explainer->arena,
                                                        "A build here would not take it, since %s",
                                                        moved)});
}

/* Leaves the explanation without a key when there is no such entry. */
static bool open_entry(struct explainer *explainer, const char *stored_key, struct ce_error *err)
{
    struct ce_entry_info *info = &explainer->explanation->entry;
    const char *reason;
    bool opened = ce_candidate_open(explainer->cache, stored_key, &explainer->entry, &reason, err);
    if (opened)
        *info = explainer->entry.info;
    if (opened && ce_entry_check_packs(explainer->cache, &explainer->entry, err))
        return true;
    if (opened ? err->kind != CE_INTEGRITY : !reason)
        return !opened && err->kind == CE_NOT_FOUND;
    info->key = stored_key;
    info->problem = ce_copy(explainer->arena, err->message);
    return true;
}

/* The keys are tried as a restore tries them. */
static bool find_entry(struct explainer *explainer, const char *key, int64_t before,
                       struct ce_error *err)
{
    struct ce_explanation *explanation = explainer->explanation;
    const struct ce_cache_paths *where = explainer->where;
    const char *scope = ce_scope_of(explainer->arena, &explainer->paths);
    const char *scoped = ce_scoped_key(explainer->arena, scope, key), *nearest;
    const char *keys[] = {where->match_paths ? scoped : key, where->match_paths ? key : scoped};
    for (size_t i = 0; i < CE_COUNT(keys) && !before && !explanation->entry.key; i++)
        if (ce_entry_key_is_valid(keys[i]) && !open_entry(explainer, keys[i], err))
            return false;
    if (explanation->entry.key) {
        explanation->exact = !where->match_paths || explanation->entry.problem ||
                             ce_scope_fits(explainer->arena, scope, where, &explainer->entry);
        return true;
    }
    return nearest_entry(explainer->cache, where->match_paths ? scope : "", key, before, &nearest,
                         err) &&
           (!nearest || open_entry(explainer, nearest, err));
}

/* Where the key's own entry is another run's result, a variant may be this one's. */
static bool check_agreement(struct explainer *explainer, const struct ce_explain_request *request,
                            struct ce_error *err)
{
    struct ce_explanation *explanation = explainer->explanation;
    const struct ce_cache_paths *where = explainer->where;
    struct ce_patterns outputs;
    struct ce_tree inputs;
    const char *variant;
    struct ce_run_facts run = {
        &request->key, &request->command, &inputs,
        ce_location_here(explainer->cache->context, where, explainer->paths.current)};
    if (!ce_patterns_parse_for(explainer->arena, where, &explainer->entry.patterns, &outputs,
                               err) ||
        !ce_inputs_record(explainer->cache, &where->inputs, &outputs, &inputs, err))
        return false;
    if (!ce_mismatch_as_result(explainer->arena, &run, &explainer->entry).reason)
        return true;
    if (!ce_candidate_find_variant(explainer->cache, &run, explanation->entry.key, &variant, err))
        return false;
    explanation->disagrees = !variant;
    return !variant || open_entry(explainer, variant, err);
}

bool ce_cache_explain(struct ce_cache *cache, const struct ce_explain_request *request,
                      struct ce_explanation *explanation, struct ce_error *err)
{
    const struct ce_cache_paths *where = &request->where;
    struct explainer explainer = {
        .cache = cache, .arena = cache->arena, .where = where, .explanation = explanation};
    *explanation = (struct ce_explanation){0};
    if (!ce_patterns_parse_for(cache->arena, where, &where->paths, &explainer.paths, err) ||
        !find_entry(&explainer, request->key.text, request->before, err))
        return false;
    if (explanation->exact && !explanation->entry.problem &&
        !check_agreement(&explainer, request, err))
        return false;
    if (!explanation->entry.key || explanation->entry.problem)
        return true;
    const char *stored_key = explanation->entry.key;
    explanation->entry.key = ce_entry_user_key(cache->arena, &explainer.entry);
    if (!explanation->exact || explanation->disagrees)
        compare_keys(&explainer, &request->key, explanation->entry.key);
    if (explanation->exact && ce_entry_has_other_toolkit(&explainer.entry, &request->key))
        add(&explainer,
            (struct ce_difference){.kind = "toolkit",
                                   .message = "It was built with other toolkit components"});
    if (!compare_inputs(&explainer, err))
        return false;
    compare_paths(&explainer, stored_key);
    compare_circumstances(&explainer, &request->command);
    return true;
}
