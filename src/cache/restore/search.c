/* Chooses the entry that a restore takes. */
#include "search.h"

#include "apply.h"
#include "cache/key/key.h"
#include "cache/repo/candidates.h"
#include "cache/repo/entries.h"
#include "cache/repo/hints.h"
#include "cache/repo/objects.h"
#include "cache/tree/scan.h"
#include "cache/tree/windows_compat.h"
#include "cudaenv/cache/gc.h"
#include "cudaenv/core/text.h"
#include "guard.h"

/* Each look at a variant costs a request. */
#define VARIANT_LIMIT 8

/* Each look at an entry may cost a request, so a prefix gives up after this many. */
#define CANDIDATE_LIMIT 50
/* Of the entries that match only the start of a long prefix, most may be other jobs'. */
#define CANDIDATE_LIMIT_WHEN_CUT 1000
/* How often a restore starts over because a gc has moved the entry's chunks to other packs. */
#define RELOAD_LIMIT 3
/* After a scope, an entry's name has room for this many bytes of any key. */
#define NAMED_KEY_SIZE 48

/* Sets `variant` if the entry agrees with the run. */
static bool try_variant(struct ce_cache *cache, const struct ce_run_facts *run, const char *key,
                        const char **variant, struct ce_error *err)
{
    struct ce_entry entry;
    const char *reason;
    if (!ce_candidate_open(cache, key, &entry, &reason, err))
        return reason || err->kind == CE_NOT_FOUND;
    if (!ce_mismatch_as_result(cache->arena, run, &entry).reason)
        *variant = key;
    return true;
}

/* Looks only at the newest variants of a listing. A variant's key depends on all that its run knew,
 * so this is how "cache restore", which knows no command, finds the result of a "cache run". */
static bool list_variants(struct ce_cache *cache, const struct ce_run_facts *run,
                          const char *stored_key, const char **variant, struct ce_error *err)
{
    *variant = NULL;
    struct ce_candidates *candidates =
        ce_candidates_new(cache, ce_variants_prefix(cache->arena, stored_key), NULL);
    for (unsigned looked = 0; !*variant && looked < VARIANT_LIMIT; looked++) {
        const struct ce_entry_info *info;
        if (!ce_candidates_next(candidates, &info, err))
            return false;
        if (!info)
            break;
        if (ce_is_variant_of(cache->arena, info->key, stored_key) &&
            !try_variant(cache, run, info->key, variant, err))
            return false;
    }
    return true;
}

bool ce_candidate_find_variant(struct ce_cache *cache, const struct ce_run_facts *run,
                               const char *stored_key, const char **variant, struct ce_error *err)
{
    *variant = NULL;
    for (unsigned slot = 1; !*variant && slot < CE_VARIANT_SLOTS; slot++)
        if (!try_variant(cache, run, ce_variant_key(cache->arena, run, stored_key, slot), variant,
                         err))
            return false;
    return *variant || list_variants(cache, run, stored_key, variant, err);
}

bool ce_cache_find_variant(struct ce_cache *cache, const struct ce_restore_request *request,
                           const char **stored, struct ce_error *err)
{
    struct ce_run_facts run = {.key = request->expansion, .command = &request->command};
    const char *variant = NULL;
    *stored = request->key;
    if (!request->expansion->parts.count)
        return true;
    if (!try_variant(cache, &run, request->key, &variant, err) ||
        (!variant && !ce_candidate_find_variant(cache, &run, request->key, &variant, err)))
        return false;
    *stored = variant ? variant : request->key;
    return true;
}

static bool remove_with_variants(struct ce_cache *cache, const char *key, struct ce_error *err)
{
    struct ce_entry_infos entries;
    struct ce_error failure;
    bool removed = ce_cache_remove(cache, key, err);
    if (!removed && err->kind != CE_NOT_FOUND)
        return false;
    /* A server may let a writer delete what it cannot list. */
    if (!ce_cache_list(cache, ce_variants_prefix(cache->arena, key), &entries, &failure))
        return removed;
    CE_EACH (entry, &entries) {
        if (!ce_is_variant_of(cache->arena, entry->key, key))
            continue;
        if (!ce_cache_remove(cache, entry->key, err))
            return false;
        removed = true;
    }
    return removed;
}

/* Returns the scopes in which the key may be stored. The names tell, so no entry is read. */
static struct ce_strings scopes_with(struct ce_cache *cache, const char *key)
{
    struct ce_arena *arena = cache->arena;
    struct ce_strings scopes = {0};
    struct ce_objects objects;
    struct ce_error ignored;
    ce_entries_list(cache, CE_SCOPE_START, &objects, &ignored);
    CE_EACH (object, &objects) {
        const char *stored = ce_entry_key_in_name(arena, object->name);
        const char *start = ce_after_scope(stored);
        if (start && !strncmp(start, key, CE_MIN(strlen(key), NAMED_KEY_SIZE)))
            ce_strings_add_once(arena, &scopes,
                                ce_copy_bytes(arena, stored, (size_t)(start - stored)));
    }
    return scopes;
}

bool ce_cache_remove_with_variants(struct ce_cache *cache, const char *key, struct ce_error *err)
{
    if (remove_with_variants(cache, key, err))
        return true;
    if (err->kind != CE_NOT_FOUND)
        return false;
    const struct ce_strings scopes = scopes_with(cache, key);
    bool removed = false;
    CE_EACH (scope, &scopes) {
        if (remove_with_variants(cache, ce_scoped_key(cache->arena, *scope, key), err))
            removed = true;
        else if (err->kind != CE_NOT_FOUND)
            return false;
    }
    return removed || ce_entry_fail_absent(key, err);
}

struct search {
    struct ce_cache *cache;
    const struct ce_restore_request *request;
    struct ce_path_rules rules;
    struct ce_run_facts run;
    struct ce_tree inputs;
    const char *inputs_beside;   /* the patterns of the outputs that `inputs` leaves out */
    struct ce_mismatch mismatch; /* of the last entry that had the key and another result */
    const char *nearest; /* the stored key of such an entry that differs only in its inputs */
    const char *scope;   /* of the caller's paths */
    struct ce_strings tried;
    struct ce_restore_result *result;
};

/* One try at one entry. */
struct attempt {
    const char *stored_key;
    const char *prefix; /* It is NULL for the request's own key. */
    struct ce_entry entry;
    bool loaded;
    bool disagrees;     /* It has the key, and is another run's result. */
    const char *reason; /* After a failure, it says why the entry is passed over, or is NULL. */
};

static bool has_hit(const struct search *search)
{
    return search->result->entry.key;
}

static bool has_passed_over(const struct search *search, const char *reason)
{
    CE_EACH (earlier, &search->result->passed_over)
        if (ce_equal(earlier->reason, reason))
            return true;
    return false;
}

/* A prefix may match dozens of entries from other paths, so only the first of them is a notice. */
static void pass_over(struct search *search, const char *stored_key, const char *reason,
                      const char *cause)
{
    struct ce_arena *arena = search->cache->arena;
    const char *key = ce_after_scope(stored_key) ? ce_after_scope(stored_key) : stored_key;
    bool damaged = ce_equal(reason, CE_DAMAGED);
    const char *message = ce_format(
        arena, "the entry %s %s: %s", key,
        damaged ? "is damaged, and is passed over until a save replaces it" : "is passed over",
        cause);
    bool repeats = search->request->only_if_exact || (!damaged && has_passed_over(search, reason));
    ce_log(search->cache->context, repeats ? CE_DETAIL : CE_NOTICE, "%s", message);
    CE_PUSH(arena, &search->result->passed_over, (struct ce_passed_over){key, reason, message});
}

static void warn_after_restore(const struct search *search, const struct ce_target *target,
                               const char *moved)
{
    const struct ce_context *context = search->cache->context;
    if (target->set_id_file)
        ce_log(context, CE_NOTICE, "setuid and setgid bits are not restored, as on %s",
               target->set_id_file);
    if (moved)
        ce_log(context, CE_NOTICE,
               "the outputs are restored, but what needs their old place will fail: %s", moved);
}

/* Entries with the same paths leave the same inputs, so those are read once. */
static bool read_inputs(struct search *search, const struct ce_entry *entry, struct ce_error *err)
{
    const struct ce_cache_paths *where = &search->request->where;
    const char *beside = ce_join(search->cache->arena, &entry->patterns, "\n");
    struct ce_patterns saved;
    if (!where->inputs.count || (search->inputs_beside && ce_equal(beside, search->inputs_beside)))
        return true;
    if (!ce_patterns_parse_for(search->cache->arena, where, &entry->patterns, &saved, err))
        return err->kind == CE_USAGE && ce_fail(err, CE_INTEGRITY, "its paths are malformed");
    search->inputs_beside = beside;
    return ce_inputs_record(search->cache, &where->inputs, &saved, &search->inputs, err);
}

static bool check_agreement(struct search *search, struct attempt *attempt, struct ce_error *err)
{
    struct ce_arena *arena = search->cache->arena;
    struct ce_mismatch mismatch = attempt->prefix
                                      ? ce_mismatch_as_start(arena, &search->run, &attempt->entry)
                                      : ce_mismatch_as_result(arena, &search->run, &attempt->entry);
    attempt->reason = mismatch.reason;
    attempt->disagrees = mismatch.reason && !attempt->prefix;
    return !mismatch.reason || ce_fail(err, CE_FAILED, "%s", mismatch.cause);
}

struct use {
    struct ce_cache *cache;
    const struct ce_entry *entry;
};

static void *note_use(void *user)
{
    const struct use *use = user;
    ce_entry_note_use(use->cache, use->entry);
    return NULL;
}

/* A remote is told of the use while the files arrive, which spares the wait for one request. */
static bool apply_and_note_use(struct search *search, struct attempt *attempt,
                               const struct ce_target *target, struct ce_error *err)
{
    struct use use = {search->cache, &attempt->entry};
    pthread_t thread;
    bool is_noting = ce_cache_has_remote_index(use.cache) && !use.cache->read_only &&
                     pthread_create(&thread, NULL, note_use, &use) == 0;
    bool ok = ce_restore_apply(use.cache, search->request, &search->rules, &attempt->entry, target,
                               search->result, &attempt->reason, err);
    if (is_noting)
        pthread_join(thread, NULL);
    else if (ok)
        note_use(&use);
    return ok;
}

/* The caller asked for an exact key by name, so paths that do not fit that entry are an error. A
 * prefix has other entries to offer. */
static bool write_entry(struct search *search, struct attempt *attempt, struct ce_error *err)
{
    struct ce_cache *cache = search->cache;
    struct ce_entry *entry = &attempt->entry;
    struct ce_location then = ce_location_of_entry(entry);
    const char *moved = ce_location_difference(cache->arena, &then, &search->run.here);
    struct ce_target target;
    if (!ce_restore_check_paths(cache->arena, &search->rules, entry, &target, err) ||
        !ce_windows_check_names(cache->arena, target.tree, target.places, err)) {
        attempt->reason = attempt->prefix && err->kind == CE_FAILED ? CE_OTHER_PATHS : NULL;
        return false;
    }
    if (!apply_and_note_use(search, attempt, &target, err)) {
        search->result->obstructed |= attempt->reason && !attempt->prefix;
        return false;
    }
    if (moved)
        ce_location_note_move(cache, target.tree, &then, &search->run.here);
    warn_after_restore(search, &target, moved);
    if (cache->local) {
        ce_base_remember(cache, entry);
        ce_entry_keep_copy(cache, entry);
    }
    return true;
}

static bool restore_entry(struct search *search, struct attempt *attempt, struct ce_error *err)
{
    struct ce_cache *cache = search->cache;
    struct ce_entry *entry = &attempt->entry;
    struct ce_guard guard;
    if (!read_inputs(search, entry, err) || !check_agreement(search, attempt, err))
        return false;
    if (search->request->lookup_only) {
        if (!ce_entry_check_packs(cache, entry, err))
            return false;
        ce_entry_note_use(cache, entry);
        return true;
    }
    search->rules.guard = &guard;
    bool ok = ce_guard_open(cache, &search->run, search->rules.allowed, !attempt->prefix, entry,
                            &guard, err);
    guard.clean = search->request->clean;
    ok = ok && write_entry(search, attempt, err);
    ce_guard_close(&guard);
    search->rules.guard = NULL;
    return ok;
}

/* With `match_paths`, an entry without a scope serves only if it was saved with the same paths. And
 * a stored key that was cut short may match a prefix that the whole key does not. */
static bool is_wanted(const struct search *search, const struct attempt *attempt, const char *key)
{
    const struct ce_cache_paths *where = &search->request->where;
    if (!where->match_paths)
        return true;
    if (ce_after(attempt->stored_key, search->scope))
        return !attempt->prefix || ce_after(key, attempt->prefix);
    return ce_scope_fits(search->cache->arena, search->scope, where, &attempt->entry);
}

static bool load_and_restore(struct search *search, struct attempt *attempt, struct ce_error *err)
{
    struct ce_restore_result *result = search->result;
    attempt->loaded = ce_candidate_open(search->cache, attempt->stored_key, &attempt->entry,
                                        &attempt->reason, err);
    if (!attempt->loaded)
        return err->kind == CE_NOT_FOUND;
    const char *key = ce_entry_user_key(search->cache->arena, &attempt->entry);
    if (!is_wanted(search, attempt, key))
        return true;
    if (!restore_entry(search, attempt, err))
        return false;
    result->entry = attempt->entry.info;
    /* A caller who named a stored key, scope and all, gets it back as it was given. */
    if (!attempt->prefix)
        result->entry.key = search->request->key;
    else if (search->request->where.match_paths || !ce_after_scope(attempt->prefix))
        result->entry.key = key;
    result->exact = !attempt->prefix;
    return true;
}

static bool try_entry(struct search *search, const char *stored_key, const char *prefix,
                      struct ce_error *err)
{
    struct ce_cache *cache = search->cache;
    struct attempt attempt = {.stored_key = stored_key, .prefix = prefix};
    struct ce_lock lock = {0};
    if (has_hit(search) || ce_strings_has(&search->tried, stored_key))
        return true;
    if (!ce_cache_enter(cache, false, &lock, err))
        return false;
    bool ok = load_and_restore(search, &attempt, err);
    for (unsigned reloads = 0;
         !ok && attempt.loaded && !attempt.reason && err->kind == CE_INTEGRITY; reloads++) {
        if (reloads < RELOAD_LIMIT && ce_entry_has_moved(cache, &attempt.entry))
            ok = load_and_restore(search, &attempt, err);
        else
            attempt.reason = CE_DAMAGED;
    }
    ce_lock_release(&lock);
    if (ok)
        return true;
    /* A key of a later format can be neither restored nor saved, which must not look like a miss.
     */
    if (!attempt.reason ||
        (ce_equal(attempt.reason, CE_LATER_FORMAT) && !prefix && !search->request->prefixes.count))
        return err->kind != CE_INTERRUPTED &&
               ce_wrap(err, "cannot restore %s", prefix ? stored_key : search->request->key);
    if (attempt.disagrees) {
        search->mismatch =
            (struct ce_mismatch){attempt.reason, ce_copy(cache->arena, err->message)};
        return true;
    }
    CE_PUSH(cache->arena, &search->tried, stored_key);
    pass_over(search, stored_key, attempt.reason, err->message);
    return true;
}

/* The key's own entry is passed over aloud only if no variant serves. */
static bool try_with_variants(struct search *search, const char *stored_key, struct ce_error *err)
{
    const char *variant = NULL;
    search->mismatch = (struct ce_mismatch){0};
    if (!try_entry(search, stored_key, NULL, err))
        return false;
    struct ce_mismatch mismatch = search->mismatch;
    if (!mismatch.reason)
        return true;
    for (unsigned slot = 1; slot < CE_VARIANT_SLOTS && !has_hit(search); slot++)
        if (!try_entry(search, ce_variant_key(search->cache->arena, &search->run, stored_key, slot),
                       NULL, err))
            return false;
    if (has_hit(search))
        return true;
    if (!list_variants(search->cache, &search->run, stored_key, &variant, err) ||
        (variant && !try_entry(search, variant, NULL, err)))
        return false;
    if (has_hit(search))
        return true;
    pass_over(search, stored_key, mismatch.reason, mismatch.cause);
    search->result->contested |= ce_equal(mismatch.reason, CE_OTHER_COMMAND);
    if (ce_equal(mismatch.reason, CE_OTHER_INPUTS))
        search->nearest = stored_key;
    else if (!ce_equal(mismatch.reason, CE_OTHER_FILES))
        CE_PUSH(search->cache->arena, &search->tried, stored_key);
    return true;
}

static bool try_key(struct search *search, struct ce_error *err)
{
    const struct ce_restore_request *request = search->request;
    const char *scoped = ce_scoped_key(search->cache->arena, search->scope, request->key);
    bool match_paths = request->where.match_paths;
    if (match_paths && !try_with_variants(search, scoped, err))
        return false;
    if (ce_entry_key_is_valid(request->key) && !try_with_variants(search, request->key, err))
        return false;
    return match_paths || !request->try_scoped_key || !request->where.paths.count ||
           try_with_variants(search, scoped, err);
}

/* The labels are in the header, so an entry from other paths is passed over without being read. */
static bool try_prefix(struct search *search, const char *prefix, bool scoped, struct ce_error *err)
{
    struct ce_arena *arena = search->cache->arena;
    const char *stored_prefix = scoped ? ce_scoped_prefix(arena, search->scope, prefix) : prefix;
    bool cut = scoped && !ce_ends_with(stored_prefix, prefix);
    struct ce_candidates *candidates = ce_candidates_new(
        search->cache, stored_prefix, cut ? ce_format(arena, "%s%s", search->scope, prefix) : NULL);
    /* In actions/cache, a key that equals the prefix beats newer keys that start with it. */
    const char *equal_key = scoped ? ce_scoped_key(arena, search->scope, prefix) : prefix;
    if (search->request->where.match_paths && !ce_equal(prefix, search->request->key) &&
        !try_entry(search, equal_key, prefix, err))
        return false;
    unsigned limit = cut ? CANDIDATE_LIMIT_WHEN_CUT : CANDIDATE_LIMIT;
    for (unsigned looked = 0; looked < limit && !has_hit(search); looked++) {
        const struct ce_entry_info *info;
        if (!ce_candidates_next(candidates, &info, err))
            return false;
        if (!info)
            break;
        /* A prefix such as "p" is not meant to match the scopes of other paths. */
        if ((ce_after_scope(info->key) && !ce_after_scope(stored_prefix)) ||
            ce_strings_has(&search->tried, info->key))
            continue;
        struct ce_location then = ce_location_in_labels(&info->labels);
        const char *moved = ce_location_difference(arena, &then, &search->run.here);
        if (moved) {
            CE_PUSH(arena, &search->tried, info->key);
            pass_over(search, info->key, CE_MOVED, moved);
        } else if (!try_entry(search, info->key, prefix, err)) {
            return false;
        }
    }
    return true;
}

static bool find_and_restore(struct search *search, struct ce_error *err)
{
    const struct ce_restore_request *request = search->request;
    if (!try_key(search, err))
        return false;
    if (request->only_if_exact)
        return true;
    /* With --inputs the build is incremental, so the key's own entry is a start for it. A prefix
     * finds that entry too, or one of its newer variants. */
    bool has_prefix = false;
    CE_EACH (prefix, &request->prefixes)
        has_prefix |= ce_after(request->key, *prefix) != NULL;
    if (search->nearest && !has_prefix && !try_entry(search, search->nearest, request->key, err))
        return false;
    CE_EACH (prefix, &request->prefixes) {
        if (request->where.match_paths && !try_prefix(search, *prefix, true, err))
            return false;
        if (ce_entry_key_is_valid(*prefix) && !try_prefix(search, *prefix, false, err))
            return false;
    }
    return true;
}

bool ce_cache_restore(struct ce_cache *cache, const struct ce_restore_request *request,
                      struct ce_restore_result *result, struct ce_error *err)
{
    const struct ce_cache_paths *where = &request->where;
    struct ce_strings paths = where->paths.count ? where->paths : ce_words(cache->arena, ".", "");
    struct ce_patterns allowed;
    *result = (struct ce_restore_result){0};
    if (!ce_patterns_parse_for(cache->arena, where, &paths, &allowed, err))
        return false;
    struct search search = {.cache = ce_cache_view(cache, where),
                            .request = request,
                            .rules = {.allowed = &allowed,
                                      .paths_given = where->paths.count,
                                      .outside_links = where->outside_links,
                                      .local_cache = cache->root},
                            .run = {request->expansion, &request->command, &search.inputs,
                                    ce_location_here(cache->context, where, allowed.current)},
                            .scope = ce_scope_of(cache->arena, &allowed),
                            .result = result};
    if (!find_and_restore(&search, err))
        return false;
    if (request->expansion && !request->command.count && !request->lookup_only)
        ce_sources_note_restore(cache, request->expansion);
    if (cache->remote && result->bytes_written)
        ce_cache_keep_within_limit(search.cache, NULL);
    return true;
}
