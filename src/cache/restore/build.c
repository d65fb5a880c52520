#include "cudaenv/cache/build.h"

#include "cache/key/placeholders.h"
#include "cache/key/variant.h"
#include "cache/repo/repo.h"
#include "cache/tree/scan.h"
#include "cache/tree/stat_cache.h"
#include "cudaenv/base/encoding.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "guard.h"
#include "ledger.h"
#include "times.h"

/* A source, as it was when the command started. */
struct watched {
    const char *path;
    struct ce_file_state state;
    struct ce_source *source; /* It is NULL for a file that only git knows. */
};

struct ce_build {
    struct ce_cache *cache;
    struct ce_arena *arena;
    const struct ce_key *key;
    struct ce_patterns paths;
    struct ce_tree inputs;
    struct ce_sources sources;
    struct ce_maker maker;
    struct ce_ledger ledger;
    struct ce_strings tracked; /* the files that a {git:DIR} stands for */
    struct ce_tree before;     /* the outputs that the command finds */
    struct ce_map before_by_path;
    bool in_tree; /* The paths hold sources. */
    struct {
        CE_VECTOR(struct watched);
    } watched;
};

static const char *stem_of(struct ce_arena *arena, const char *path)
{
    const char *name = ce_path_name(path);
    return ce_copy_bytes(arena, name, 1 + strcspn(name + 1, "."));
}

/* A clean build would not have the outputs of a removed source, and "ar" never drops a member.
 * A name alone could mistake a generator's build file for one, or beside sources a user's file. */
static bool is_orphan(const struct ce_build *build, const struct ce_map *removed_stems,
                      bool generated, const char *path)
{
    if (!removed_stems->count || (generated && !ce_is_object_file(path)))
        return false;
    if (build->in_tree && !ce_is_object_file(path))
        return ce_ends_with(path, ".a");
    return ce_ends_with(path, ".a") || ce_map_get(removed_stems, stem_of(build->arena, path));
}

/* CMake reads its compilers and their flags only once, so its cache must go when those change. */
static bool drop_or_mark_stale(struct ce_build *build, struct ce_outputs *outputs,
                               const struct ce_map *by_path, const struct ce_strings *removed,
                               struct ce_error *err)
{
    const struct ce_ledger *ledger = &build->ledger;
    bool generated = ce_outputs_track_commands(outputs), ok = true;
    struct ce_map stems = {0};
    size_t kept = 0;
    CE_EACH (path, removed)
        ce_map_add(&stems, stem_of(build->arena, *path), *path);
    CE_EACH (output, outputs) {
        struct ce_node *node = ce_map_get(by_path, output->path);
        const struct ce_ledger_file *file = ce_ledger_find(ledger, output->path);
        const struct ce_maker *maker = &ledger->makers.items[file ? file->maker : 0];
        bool same_step = ce_same_step(maker, &build->maker);
        output->stale = same_step && maker->setting != build->maker.setting;
        bool reconfigures = output->stale && maker->command == build->maker.command &&
                            ce_equal(node->name, "CMakeCache.txt");
        if (ok && same_step &&
            ce_ledger_find_untouched(ledger, output->path, &node->state, false) &&
            (reconfigures || is_orphan(build, &stems, generated, output->path)))
            ok = ce_os_remove_file(output->place, err);
        else
            outputs->items[kept++] = *output;
    }
    outputs->count = kept;
    ce_map_free(&stems);
    return ok;
}

static bool paths_hold_sources(const struct ce_build *build)
{
    CE_EACH (source, &build->sources)
        if (ce_patterns_match(&build->paths, source->path, false).selected)
            return true;
    CE_EACH (path, &build->tracked)
        if (ce_patterns_match(&build->paths, *path, false).selected &&
            !ce_after(ce_path_name(*path), ".git"))
            return true;
    return false;
}

/* Beside sources, a file that no run has written may be one of them. */
static bool is_output(const struct ce_build *build, const struct ce_node *node)
{
    if (node->kind != CE_NODE_FILE && node->kind != CE_NODE_HARDLINK)
        return false;
    return !build->in_tree ||
           (!ce_sources_find(&build->sources, node->path) &&
            (ce_ledger_find(&build->ledger, node->path) || ce_is_object_file(node->path)));
}

/* Where the ledger has the sources of another step, nothing is known to have changed. */
static bool prepare_outputs(struct ce_build *build, struct ce_error *err)
{
    struct ce_sources *then = &build->ledger.sources;
    struct ce_outputs outputs = {0};
    struct ce_map by_path = {0};
    uint64_t changed;
    if (!build->ledger.makers.count || !build->before.count)
        return true;
    if (ce_same_step(build->ledger.makers.items, &build->maker) && then->count)
        ce_sources_index(then);
    else
        then = &build->sources;
    build->in_tree = paths_hold_sources(build);
    struct ce_folder_resolver resolver = {.arena = build->arena};
    CE_EACH (node, &build->before) {
        if (!is_output(build, node))
            continue;
        ce_map_add(&by_path, node->path, node);
        CE_PUSH(build->arena, &outputs,
                (struct ce_output){node->path, ce_resolve_folder_of(&resolver, node->path),
                                   node->state.modified, false});
    }
    struct ce_strings removed = ce_sources_removed(build->arena, then, &build->sources);
    struct ce_retiming retiming = {.context = build->cache->context,
                                   .paths = &build->paths,
                                   .inputs = &build->inputs,
                                   .now = &build->sources,
                                   .then = then,
                                   .sources_unseen = ce_parts_have(&build->key->parts, CE_PART_GIT),
                                   .outputs = &outputs,
                                   .extras = &(struct ce_strings){0},
                                   .journal = ce_journal_new(build->arena)};
    bool ok = drop_or_mark_stale(build, &outputs, &by_path, &removed, err) &&
              ce_retime(&retiming, &changed, err);
    CE_EACH (output, &outputs) {
        struct ce_node *node = ce_map_get(&by_path, output->path);
        struct ce_ledger_file *file = ce_map_get(&build->ledger.by_path, output->path);
        if (file && file->modified == node->state.modified)
            file->modified = output->modified;
        node->state.modified = output->modified;
    }
    ce_map_free(&by_path);
    return ok;
}

/* The time of change is left out, since a build that only links to a source moves it. */
static struct ce_file_state state_of(const char *path)
{
    struct ce_error ignored;
    struct ce_stat stat;
    if (!ce_os_stat_target(path, &stat, &ignored) || stat.type != CE_REGULAR)
        return (struct ce_file_state){0};
    stat.changed = 0;
    return ce_file_state_of(&stat);
}

static struct ce_node *input_of(struct ce_build *build, const struct ce_source *source)
{
    return source && source->input ? &build->inputs.items[source->input - build->inputs.items]
                                   : NULL;
}

static void watch_sources(struct ce_build *build)
{
    CE_EACH (source, &build->sources) {
        struct watched watched = {source->path, state_of(source->path), source};
        if (source->input)
            input_of(build, source)->state.modified = watched.state.modified;
        CE_PUSH(build->arena, &build->watched, watched);
    }
    CE_EACH (path, &build->tracked)
        CE_PUSH(build->arena, &build->watched, (struct watched){*path, state_of(*path), NULL});
}

static void release(struct ce_build *build)
{
    ce_ledger_close(&build->ledger);
    ce_sources_free(&build->sources);
    ce_map_free(&build->before_by_path);
}

/* Whether the cached paths cover every place where an input could appear. */
static bool paths_cover_inputs(const struct ce_build *build, const struct ce_strings *texts)
{
    struct ce_patterns inputs;
    struct ce_error ignored;
    bool covered = ce_patterns_parse(build->arena, NULL, texts, &inputs, &ignored);
    CE_EACH (pattern, &build->paths)
        covered &= !pattern->excludes;
    CE_EACH (pattern, &inputs)
        covered &=
            pattern->excludes || ce_patterns_match(&build->paths, pattern->base, true).selected;
    return covered;
}

bool ce_build_begin(struct ce_cache *cache, const struct ce_save_request *request,
                    struct ce_build **result, struct ce_error *err)
{
    const struct ce_cache_paths *where = &request->where;
    struct ce_build *build = *result = CE_NEW(cache->arena, struct ce_build, 1);
    *build = (struct ce_build){.cache = cache, .arena = cache->arena, .key = request->expansion};
    if (!ce_patterns_parse_for(build->arena, where, &where->paths, &build->paths, err) ||
        !ce_scan_outputs(cache, &build->paths, false, &build->before, err))
        return false;
    /* The command may be what fetches the inputs. The save then records them. */
    if (!ce_inputs_record(cache, &where->inputs, &build->paths, &build->inputs, err) &&
        (build->inputs.count || err->kind != CE_FAILED ||
         paths_cover_inputs(build, &where->inputs)))
        return false;
    build->sources = ce_sources_of_run(build->arena, build->key, &build->inputs);
    build->tracked = ce_parts_tracked(build->arena, &build->key->parts);
    build->maker =
        ce_maker_of(build->arena,
                    &(struct ce_run_facts){
                        .key = build->key, .command = &request->command, .inputs = &build->inputs},
                    &build->sources);
    ce_ledger_open(cache, &build->paths, &build->ledger);
    if (!prepare_outputs(build, err)) {
        release(build);
        return false;
    }
    CE_EACH (node, &build->before)
        ce_map_add(&build->before_by_path, node->path, node);
    watch_sources(build);
    build->maker.started = ce_os_now();
    return true;
}

/* An edit that was undone before the end may still have reached the compiler. So a source that was
 * written has unknown content, and this returns one that the key stands for. */
static const char *find_written_sources(struct ce_build *build)
{
    const char *written = NULL;
    CE_EACH (watched, &build->watched) {
        struct ce_file_state state = state_of(watched->path);
        struct ce_node *input = input_of(build, watched->source);
        if (ce_file_state_equal(&state, &watched->state))
            continue;
        if (!watched->source || watched->source->hashed)
            written = ce_patterns_stored_name(build->arena, &build->paths, watched->path);
        if (watched->source)
            watched->source->content = CE_UNKNOWN_CONTENT;
        if (input)
            input->extents->digest = (struct ce_digest){0};
    }
    return written;
}

/* An incremental build adopts what it has kept of its own step's outputs and of its starting point.
 */
static bool continues(const struct ce_build *build, const struct ce_maker *maker)
{
    return ce_same_step(maker, &build->maker) &&
           (maker->setting == build->maker.setting ||
            (!maker->sources && maker->key == build->maker.key));
}

static bool was_written(const struct ce_build *build, const struct ce_node *node)
{
    const struct ce_node *old = ce_map_get(&build->before_by_path, node->path);
    return !old || (!ce_node_is_folder(node) &&
                    (old->state.modified != node->state.modified ||
                     old->state.inode != node->state.inode || old->state.size != node->state.size));
}

static const char *name_of(const struct ce_build *build, const char *path)
{
    return ce_patterns_stored_name(build->arena, &build->paths, path);
}

static const char *kept_foreign_output(const struct ce_build *build, const struct ce_strings *paths,
                                       const struct ce_tree *after)
{
    struct ce_map foreign = {0};
    const char *kept = NULL;
    CE_EACH (path, paths)
        ce_map_add(&foreign, *path, *path);
    CE_EACH (node, after)
        if (ce_map_get(&foreign, node->path) && !was_written(build, node))
            kept = node->path;
    ce_map_free(&foreign);
    return kept ? ce_format(build->arena,
                            "the command has kept %s, which no run is known to have made",
                            name_of(build, kept))
                : NULL;
}

/* What a command has done with the files that it found. */
struct reuse {
    bool wrote;                       /* It has written some file. */
    bool own;                         /* It has kept a file of its own setting. */
    bool has_objects;                 /* The paths hold object files. */
    bool took_over;                   /* It has written an output of another step again. */
    const char *kept;                 /* a file that it has left alone */
    const char *other, *other_object; /* such files of another setting, and of another step */
    const char *configuration;        /* one of those that names other compilers or flags */
};

static struct reuse find_reuse(const struct ce_build *build, const struct ce_tree *after)
{
    struct reuse reuse = {0};
    CE_EACH (node, after) {
        if (ce_node_is_folder(node))
            continue;
        const struct ce_ledger_file *known = ce_ledger_find(&build->ledger, node->path);
        const struct ce_maker *maker = known ? &build->ledger.makers.items[known->maker] : NULL;
        bool other_step = maker && !ce_same_step(maker, &build->maker);
        bool is_object = ce_is_object_file(node->path);
        reuse.has_objects |= is_object;
        if (was_written(build, node)) {
            bool is_record = ce_is_log(name_of(build, node->path)) ||
                             ce_is_tool_record(name_of(build, node->path));
            reuse.wrote |= is_object || !is_record;
            reuse.took_over |= other_step && is_object;
            continue;
        }
        reuse.kept = node->path;
        if (!maker || !ce_ledger_describes(known, &node->state))
            continue;
        reuse.own |= maker->setting == build->maker.setting;
        if (other_step)
            reuse.other = node->path;
        if (other_step && is_object)
            reuse.other_object = node->path;
        if (!other_step && maker->tools != build->maker.tools && ce_is_configuration(node->path))
            reuse.configuration = node->path;
    }
    return reuse;
}

/* Where only a build's products are cached, its objects are out of reach of prepare_outputs. This
 * returns one that the last run compiled with another setting, unless this run has compiled any. */
static const char *kept_object_beside(const struct ce_build *build)
{
    const struct ce_maker *last = build->ledger.makers.items;
    struct ce_strings globs = ce_words(build->arena, "**/*.o **/*.obj", " ");
    struct ce_patterns patterns;
    struct ce_walk walk = {
        .patterns = &patterns, .avoided = build->cache->root, .without_git = true};
    struct ce_error ignored;
    struct ce_tree objects;
    const char *kept = NULL;
    if (!build->ledger.makers.count || !last->ended || !ce_same_step(last, &build->maker) ||
        last->setting == build->maker.setting ||
        !ce_patterns_parse(build->arena, NULL, &globs, &patterns, &ignored) ||
        !ce_walk_patterns(build->cache->context, &walk, &objects, &ignored))
        return NULL;
    CE_EACH (node, &objects) {
        if (ce_node_is_folder(node))
            continue;
        if (node->state.modified > last->ended)
            return NULL;
        if (node->state.modified >= last->started - CE_SECOND / 50)
            kept = node->path;
    }
    return kept;
}

/* Returns a file of another setting that the result rests on, or NULL. The outputs of the run's own
 * step were made old before it, so its build tool has kept only those that it has no use for. */
static const char *kept_stale_file(const struct ce_build *build, bool contested,
                                   const struct ce_tree *after)
{
    struct reuse reuse = find_reuse(build, after);
    if (reuse.configuration)
        return reuse.configuration;
    if (reuse.took_over && reuse.other_object)
        return reuse.other_object;
    if (!reuse.wrote && !reuse.own && (reuse.other || contested))
        return reuse.other ? reuse.other : reuse.kept;
    return reuse.has_objects ? NULL : kept_object_beside(build);
}

static void add_list(struct ce_arena *arena, struct ce_attributes *attributes, const char *name,
                     struct ce_buf *list)
{
    size_t size = list->size;
    CE_PUSH(arena, attributes, (struct ce_attribute){name, ce_buf_finish(list, arena), size});
}

static void record_outputs(struct ce_build *build, const struct ce_tree *after,
                           const struct ce_maker *maker, struct ce_attributes *attributes)
{
    struct ce_ledger_update update = {.maker = *maker, .sources = &build->sources};
    struct ce_buf found = {0}, changed = {0};
    CE_EACH (node, after) {
        const struct ce_node *old = ce_map_get(&build->before_by_path, node->path);
        const struct ce_ledger_file *known = ce_ledger_find(&build->ledger, node->path);
        struct ce_ledger_file file = {node->path, node->state.size, node->state.modified, 0,
                                      !old || (known && known->created)};
        bool written = was_written(build, node);
        if (!written && known) {
            file = *known;
            file.maker =
                continues(build, &build->ledger.makers.items[known->maker]) ? 0 : known->maker + 1;
        }
        /* Whoever has configured the folder since the last run is taken to have done it for this.
         */
        bool configures = ce_is_configuration(node->path) && !file.created;
        if (configures && !ce_ledger_describes(&file, &node->state))
            file = (struct ce_ledger_file){node->path, node->state.size, node->state.modified, 0,
                                           false};
        if (written || known || configures)
            CE_PUSH(build->arena, &update, file);
        if (!file.created && !ce_node_is_folder(node))
            ce_put_text(written || (known && !configures) ? &changed : &found,
                        name_of(build, node->path));
    }
    ce_ledger_store(&build->ledger, &update);
    add_list(build->arena, attributes, CE_FOUND_FILES, &found);
    add_list(build->arena, attributes, CE_CHANGED_FILES, &changed);
}

bool ce_build_end(struct ce_build *build, struct ce_save_request *request, const char **untrue,
                  struct ce_error *err)
{
    struct ce_tree *after = CE_NEW(build->arena, struct ce_tree, 1);
    const char *written = find_written_sources(build);
    *untrue = ce_key_outdated(build->cache->context, build->key, &request->where);
    if (!*untrue && written)
        *untrue = ce_format(build->arena, "%s was written during the build", written);
    bool ok = ce_scan_outputs(build->cache, &build->paths, false, after, err);
    if (ok) {
        if (!*untrue)
            *untrue = kept_foreign_output(build, &request->foreign_outputs, after);
        const char *stale = kept_stale_file(build, request->contested, after);
        if (stale)
            *untrue = ce_format(build->arena,
                                "the command has kept %s, which is from another command, key or "
                                "compiler; remove the old build",
                                name_of(build, stale));
        /* What rests on a stale file is the earlier run's, so that the next run declines too. */
        build->maker.ended = ce_os_now();
        if (!stale || build->ledger.makers.count)
            record_outputs(build, after, stale ? build->ledger.makers.items : &build->maker,
                           &request->attributes);
        request->outputs = after;
        request->inputs = &build->inputs;
    }
    release(build);
    return ok;
}
