#include "apply.h"

#include "cache/key/variant.h"
#include "cache/repo/repo.h"
#include "cache/tree/windows_compat.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "guard.h"
#include "ledger.h"
#include "stage.h"
#include "target_lock.h"
#include "times.h"
#include "write_files.h"

/* A message names this many removed files. */
#define NAMED_LIMIT 20

/* What a restore learns from the disk before it changes anything. */
struct survey {
    const struct ce_guard *guard;
    struct ce_diff diff;
    struct ce_extras extras;
    struct ce_outputs outputs; /* the regular files of the entry, in its order */
    bool sources_unseen;
    bool other_flags;
    /* These are the files of the ledger that the entry lacks. */
    struct ce_ledger_update others;
};

/* Without inputs, the hashed files tell all that has changed only if the keys differ in no more. */
static bool has_unseen_sources(struct ce_arena *arena, const struct ce_run_facts *run,
                               const struct ce_entry *entry, const struct ce_key_parts *then)
{
    if (run->inputs->count)
        return false;
    if (!run->key || then->count != run->key->parts.count || !ce_parts_have(then, CE_PART_HASH))
        return true;
    const char *text = run->key->text;
    for (size_t i = 0; i < then->count; i++)
        if (ce_part_kind(&then->items[i]) == CE_PART_HASH)
            text = ce_replace(arena, text, run->key->parts.items[i].value, then->items[i].value);
    return !ce_equal(text, ce_entry_user_key(arena, entry));
}

/* Without a command or a build file, nothing says that a tool will go by the times of the files. */
static bool expects_build(struct ce_arena *arena, const struct ce_guard *guard,
                          const struct ce_entry *entry)
{
    static const char *const build_files[] = {"Makefile",    "makefile",       "GNUmakefile",
                                              "build.ninja", "CMakeLists.txt", "meson.build"};
    bool expected = guard->run->command->count || guard->now.count;
    for (size_t i = 0; !expected && i < CE_COUNT(build_files); i++) {
        expected = ce_type_of(ce_path_join(arena, guard->paths->current, build_files[i]));
        CE_EACH (node, &entry->tree)
            expected |= ce_equal(node->name, build_files[i]);
    }
    return expected;
}

static bool has_other_scripts(struct ce_arena *arena, const struct ce_guard *guard)
{
    const struct ce_strings *command = guard->run->command;
    return guard->now.count && guard->then.count &&
           ce_scripts_digest(arena, &guard->now, command) !=
               ce_scripts_digest(arena, &guard->then, command);
}

static void compare_keys(struct ce_arena *arena, const struct ce_entry *entry,
                         struct survey *survey)
{
    const struct ce_run_facts *run = survey->guard->run;
    struct ce_key_parts then = ce_entry_key_parts(arena, entry);
    survey->sources_unseen =
        has_unseen_sources(arena, run, entry, &then) && expects_build(arena, survey->guard, entry);
    survey->other_flags = has_other_scripts(arena, survey->guard);
    if (!run->key || !then.count)
        return;
    struct ce_digest old = ce_parts_flags_digest(&then, run->inputs->count);
    struct ce_digest new = ce_parts_flags_digest(&run->key->parts, run->inputs->count);
    const char *said = ce_key_setting_text(arena, ce_entry_user_key(arena, entry), &then);
    const char *says = ce_key_setting_text(arena, run->key->text, &run->key->parts);
    survey->other_flags |= !ce_digest_equal(&old, &new) || (said && says && !ce_equal(said, says));
}

/* Old times make a build tool compile again, but with the options that it was configured with. */
static const char *outdated_configuration(const struct survey *survey)
{
    const struct ce_guard *guard = survey->guard;
    bool unseen = survey->sources_unseen && guard->run->command->count && guard->run->key &&
                  ce_parts_have(&guard->run->key->parts, CE_PART_GIT);
    CE_EACH (output, &survey->outputs)
        if ((survey->other_flags || unseen) && ce_is_configuration(output->path) &&
            !ce_guard_was_found(guard, output->path))
            return output->path;
    return NULL;
}

/* A file that the restore leaves as it is has the time that this checkout's own build gave it. And
 * what programs keep in hidden folders of the home, as ccache does, is found by content. */
static void list_outputs(struct ce_arena *arena, struct survey *survey)
{
    const struct ce_patterns *paths = survey->guard->paths;
    for (size_t i = 0; i < survey->diff.tree->count; i++) {
        const struct ce_node *node = &survey->diff.tree->items[i];
        const struct ce_step *step = &survey->diff.steps[i];
        if (node->kind != CE_NODE_FILE || step->action == CE_SKIP)
            continue;
        const char *in_home = paths->user && !ce_path_inside(node->path, paths->current)
                                  ? ce_path_inside(node->path, paths->user)
                                  : NULL;
        bool arrives = step->action == CE_CREATE || step->state.modified != node->state.modified;
        bool stale = (survey->other_flags || (survey->sources_unseen && arrives)) &&
                     !(in_home && *in_home == '.');
        CE_PUSH(arena, &survey->outputs,
                (struct ce_output){node->path, step->place, node->state.modified, stale});
    }
}

static void list_other_files(struct ce_arena *arena, struct survey *survey)
{
    const struct ce_ledger *ledger = &survey->guard->ledger;
    bool *in_entry = CE_NEW(arena, bool, ledger->files.count);
    CE_EACH (node, survey->diff.tree) {
        const struct ce_ledger_file *file = ce_ledger_find(ledger, node->path);
        if (file)
            in_entry[file - ledger->files.items] = true;
    }
    for (size_t i = 0; i < ledger->files.count; i++)
        if (!in_entry[i])
            CE_PUSH(arena, &survey->others, ledger->files.items[i]);
}

/* Extras are made old only when an input gets another time. */
static bool has_retimed_input(const struct ce_guard *guard)
{
    CE_EACH (source, &guard->now) {
        const struct ce_source *old =
            source->input ? ce_sources_find(&guard->then, source->path) : NULL;
        if (old && old->input && old->input->state.modified != source->input->state.modified)
            return true;
    }
    return false;
}

static bool take_survey(struct ce_cache *cache, const struct ce_restore_request *request,
                        const struct ce_path_rules *rules, const struct ce_entry *entry,
                        const struct ce_target *target, const struct ce_stat_cache *known,
                        struct survey *survey, struct ce_error *err)
{
    struct ce_patterns saved;
    if (!ce_patterns_parse_for(cache->arena, &request->where, &entry->patterns, &saved, err))
        return err->kind == CE_USAGE && ce_fail(err, CE_INTEGRITY, "its paths are malformed");
    if (!ce_restore_diff(cache->context, target, known, request->clean, &survey->diff, err))
        return false;
    if (!rules->guard->exact)
        compare_keys(cache->arena, entry, survey);
    list_outputs(cache->arena, survey);
    list_other_files(cache->arena, survey);
    return !(request->clean || has_retimed_input(rules->guard) || survey->others.count) ||
           ce_restore_find_extras(cache->context, rules, &saved, target->tree, request->clean,
                                  &survey->extras, err);
}

static bool retime(const struct ce_context *context, const struct ce_entry *entry,
                   struct survey *survey, struct ce_journal *journal, uint64_t *inputs_changed,
                   struct ce_error *err)
{
    const struct ce_guard *guard = survey->guard;
    struct ce_retiming retiming = {.context = context,
                                   .paths = guard->paths,
                                   .inputs = guard->run->inputs,
                                   .now = &guard->now,
                                   .then = &guard->then,
                                   .saved_at = entry->inputs.count ? entry->info.created : 0,
                                   .exact = guard->exact,
                                   .sources_unseen = survey->sources_unseen,
                                   .outputs = &survey->outputs,
                                   .extras = &survey->extras.files,
                                   .journal = journal};
    if (guard->run->inputs->count && !entry->inputs.count)
        ce_log(context, CE_NOTICE,
               "%s was saved without --inputs, so every source counts as changed", entry->info.key);
    return ce_retime(&retiming, inputs_changed, err);
}

/* The files of a starting point are from other sources, so any later run supersedes them. */
static void update_ledger(struct ce_arena *arena, const struct survey *survey)
{
    const struct ce_guard *guard = survey->guard;
    const struct ce_tree *tree = survey->diff.tree;
    const struct ce_output *output = survey->outputs.items;
    struct ce_ledger_update update = {.maker = guard->maker,
                                      .sources = guard->exact ? &guard->now : &guard->then};
    if (!guard->exact)
        update.maker.sources = 0;
    if (survey->other_flags)
        update.maker.setting = 0;
    for (size_t i = 0; i < tree->count; i++) {
        const struct ce_node *node = &tree->items[i];
        const struct ce_node *data =
            node->kind == CE_NODE_HARDLINK ? &tree->items[node->original] : node;
        if (survey->diff.steps[i].action == CE_SKIP)
            continue;
        struct ce_ledger_file file = {node->path, data->state.size, data->state.modified, 0,
                                      !ce_guard_was_there(guard, node->path)};
        /* A later run may delete what a run has created, and this command may not configure. */
        if (ce_is_configuration(node->path) && !guard->knows_found)
            file.created = false;
        if (node->kind == CE_NODE_FILE)
            file.modified = (output++)->modified;
        else if (node->kind == CE_NODE_SYMLINK)
            file.size = strlen(node->target);
        if (!ce_guard_was_found(guard, node->path) || ce_is_configuration(node->path))
            CE_PUSH(arena, &update, file);
    }
    CE_EACH (file, &survey->others) {
        struct ce_error ignored;
        struct ce_stat stat;
        file->maker++;
        if (ce_os_stat(file->path, &stat, &ignored) && stat.type != CE_ABSENT)
            CE_PUSH(arena, &update, *file);
    }
    ce_ledger_store(&guard->ledger, &update);
}

static void name_leftovers(const struct ce_context *context, const struct survey *survey)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings keys = {0};
    CE_EACH (leftover, &survey->extras.leftovers)
        ce_strings_add_once(arena, &keys, leftover->copy);
    CE_EACH (key, &keys) {
        struct ce_strings names = {0};
        CE_EACH (leftover, &survey->extras.leftovers)
            if (ce_equal(leftover->copy, *key))
                CE_PUSH(arena, &names,
                        ce_patterns_stored_name(arena, survey->guard->paths, leftover->path));
        size_t more = names.count - CE_MIN(names.count, NAMED_LIMIT);
        names.count -= more;
        ce_log(context, CE_STATUS,
               "Removed what an earlier run left, and the entry %s still has: %s%s", *key,
               ce_join(arena, &names, ", "), more ? ce_format(arena, " and %zu more", more) : "");
    }
}

/* The stages hold what was replaced, so they go only once that is back. */
static void roll_back(const struct ce_context *context, const struct ce_commit *commit)
{
    bool undone = ce_journal_undo(commit->journal);
    ce_stages_close(commit->stages, undone ? CE_STAGES_ROLLED_BACK : CE_STAGES_IN_USE);
    if (!undone)
        ce_log(context, CE_NOTICE,
               "the target could not be put back as it was; the next restore completes it");
}

static bool write_target(struct ce_cache *cache, struct ce_entry *entry, struct survey *survey,
                         struct ce_stat_cache *known, struct ce_staged *staged,
                         uint64_t *inputs_changed, struct ce_error *err)
{
    struct ce_commit commit = {.arena = cache->arena,
                               .diff = &survey->diff,
                               .staged = staged,
                               .removals = &survey->extras.outermost,
                               .stages = ce_stages_open(cache->arena, &survey->diff),
                               .journal = ce_journal_new(cache->arena)};
    bool ok = ce_stages_lay_out(commit.stages, staged, err) &&
              ce_restore_write_files(cache, entry, &survey->diff, staged, err) &&
              ce_stages_flush(commit.stages, err) && ce_restore_commit(&commit, known, err) &&
              retime(cache->context, entry, survey, commit.journal, inputs_changed, err);
    if (!ok) {
        roll_back(cache->context, &commit);
        return false;
    }
    /* The replaced files are gone from here on, so the restore stands whatever happens. */
    ce_stages_close(commit.stages, CE_STAGES_COMMITTED);
    name_leftovers(cache->context, survey);
    if (!ce_restore_finish_folders(&commit, err))
        ce_log(cache->context, CE_NOTICE, "the files are restored, but: %s", err->message);
    return true;
}

bool ce_restore_apply(struct ce_cache *cache, const struct ce_restore_request *request,
                      const struct ce_path_rules *rules, struct ce_entry *entry,
                      const struct ce_target *target, struct ce_restore_result *result,
                      const char **reason, struct ce_error *err)
{
    struct ce_target_lock *lock;
    struct ce_stat_cache known = {0};
    struct survey survey = {.guard = rules->guard};
    struct ce_staged staged = {0};
    bool ok = ce_target_lock_take(cache, target, &lock, err);
    if (ok)
        ce_stat_cache_open(cache->index, ce_stat_cache_scope(cache->arena, "outputs", target->tree),
                           &known);
    ok = ok && take_survey(cache, request, rules, entry, target, &known, &survey, err);
    struct ce_strings obstacles =
        ok ? ce_restore_obstacles(rules->guard, &survey.diff) : (struct ce_strings){0};
    const char *configuration = ok ? outdated_configuration(&survey) : NULL;
    *reason = obstacles.count ? CE_IN_THE_WAY : configuration ? CE_OTHER_FLAGS : NULL;
    if (configuration)
        ok = ce_fail(err, CE_FAILED, "its %s may hold the flags of another script or key",
                     ce_path_name(configuration));
    CE_EACH (path, &obstacles)
        if (rules->guard->exact && !ce_guard_was_there(rules->guard, *path))
            CE_PUSH(cache->arena, &result->foreign_outputs, *path);
    if (obstacles.count)
        ok = ce_fail(err, CE_FAILED, "it would overwrite %s, which no build is known to have made",
                     obstacles.items[0]);
    ok = ok && write_target(cache, entry, &survey, &known, &staged, &result->inputs_changed, err);
    bool leaves_notes = ok && !request->where.no_local_copy;
    if (leaves_notes)
        ce_windows_remember_metadata(cache, target->tree, staged.links_as_files);
    if (leaves_notes)
        ce_recent_note(cache, entry->info.key);
    if (leaves_notes && rules->guard->ledger.cache)
        update_ledger(cache->arena, &survey);
    ce_stat_cache_close(&known, leaves_notes);
    ce_target_lock_release(lock);
    result->files_written = survey.diff.files_to_write;
    result->bytes_written = survey.diff.bytes_to_write;
    result->removed = survey.extras.count;
    return ok;
}
