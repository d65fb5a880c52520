/* Reads the key and the paths of a cache command, and finds the toolkit that the key stands for. */
#include "job.h"
#include "cli/toolkit/common.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "cudaenv/selftest/gpu.h"
#include "cudaenv/toolkit/activate/choice.h"
#include "cudaenv/toolkit/activate/in_use.h"
#include "cudaenv/toolkit/home/lock_file.h"
#include "cudaenv/toolkit/host/host_compiler.h"

const struct option key_option = {
    .name = "key",
    "KEY",
    "the entry's key, with {os} {arch} {cuda} {cc} {gpu} {env:NAME} {git:DIR} {hash:GLOB}"};
const struct option path_option = {
    .name = "path", "PATTERN", "files to cache, with ~, *, ** and ! to exclude (repeatable)"};
const struct option inputs_option = {
    .name = "inputs", "PATTERN", "sources whose times should follow their content (repeatable)"};
const struct option match_paths_option = {
    .name = "match-paths", NULL, "keep entries of one key with other paths apart"};
const struct option relative_to_option = {
    .name = "relative-to", "NAME", "store paths below $NAME relative to it (repeatable)"};
const struct option outside_links_option = {
    .name = "allow-outside-links", NULL, "accept symbolic links that point outside the paths"};
const struct option restore_key_option = {
    .name = "restore-key", "PREFIX", "on a miss, take the newest key that starts so (repeatable)"};
const struct option clean_option = {
    .name = "clean", NULL, "remove what the entry lacks, within its paths"};
const struct option level_option = {
    .name = "level", "N", "zstd's level, from 1 to 19 (default: 2)"};
const struct option replace_option = {
    .name = "replace", NULL, "overwrite an entry that has this key"};

static bool runs_build(const struct cache_job *job)
{
    return job->cli->command->program == NEEDS_PROGRAM &&
           ce_key_template_has(job->template, "cuda");
}

/* Without the shell hook, a toolkit stays active after a change to another project's folder. */
static void follow_project(struct cache_job *job, const struct ce_choice *choice)
{
    struct invocation *cli = job->cli;
    struct ce_toolkit chosen;
    struct ce_error ignored;
    if ((choice->by != CE_BY_PIN && choice->by != CE_BY_LOCK && !choice->lock) ||
        !ce_choice_open(&cli->context, choice, ce_platform_native(), &chosen, &ignored) ||
        ce_toolkit_same_archives(&chosen, &job->toolkit))
        return;
    if (runs_build(job))
        job->toolkit = chosen;
    else
        job->unsavable = ce_format(
            cli->arena,
            "{cuda} is the active toolkit in %s, but %s chooses another; run 'cudaenv env' again",
            job->toolkit.root, choice->by == CE_BY_VARIABLE ? choice->lock : choice->setting);
}

/* The release's own tree may stand in for a lock's elsewhere, but its results are not the lock's.
 */
static bool check_lock(struct cache_job *job, const struct ce_choice *choice, struct ce_error *err)
{
    struct ce_lock_file lock;
    if (!choice->lock || !ce_lock_file_read(job->cli->arena, choice->lock, &lock, err))
        return true;
    const struct ce_toolkit *locked = ce_lock_file_find(&lock, ce_platform_native());
    if (!locked || !ce_version_matches(choice->version, locked->contents.release) ||
        ce_toolkit_same_archives(locked, &job->toolkit))
        return true;
    ce_error_set(err, CE_FAILED, "the toolkit in %s is not the one that %s describes",
                 job->toolkit.root, choice->lock);
    if (runs_build(job))
        return ce_hint(err, "run 'cudaenv install --locked'");
    job->uncacheable = job->unsavable ? job->unsavable : ce_copy(job->cli->arena, err->message);
    return true;
}

/* A command that runs the build activates the toolkit for it. Any other can only find that a build
 * in this environment would not use the toolkit that the key names. */
static bool open_toolkit(struct cache_job *job, struct ce_error *err)
{
    struct invocation *cli = job->cli;
    struct ce_strings environment = ce_os_environment(cli->arena);
    struct ce_choice choice;
    struct ce_error ignored;
    if (job->toolkit.root)
        return true;
    if (!ce_toolkit_in_use(&cli->context, &environment, &job->toolkit, err))
        return false;
    if (ce_choose(&cli->context, NULL, &environment, &choice, &ignored)) {
        if (ce_activation_is_intact(cli->arena, &environment))
            follow_project(job, &choice);
        if (!check_lock(job, &choice, err))
            return false;
    }
    const char *other = ce_other_toolkit_in(cli->arena, &job->toolkit, &environment);
    if (!other)
        return true;
    other = ce_format(cli->arena, "{cuda} is %s, but %s",
                      ce_version_show(job->toolkit.contents.release).text, other);
    if (runs_build(job))
        cli_notice(cli, "%s; the command gets the toolkit of the key", other);
    else if (!job->unsavable)
        job->unsavable = ce_format(cli->arena, "%s; build and save under 'cudaenv exec'", other);
    return true;
}

bool cli_job_environment(struct cache_job *job, struct ce_strings *environment,
                         struct ce_error *err)
{
    if (!job->environment.items) {
        struct ce_strings ours = ce_os_environment(job->cli->arena);
        struct ce_activation activation = {.environment = ours};
        if (ce_key_template_has(job->template, "cuda")) {
            if (!open_toolkit(job, err))
                return false;
            bool active = ce_activation_is_intact(job->cli->arena, &ours) &&
                          !ce_other_toolkit_in(job->cli->arena, &job->toolkit, &ours);
            if (!active && !cli_activate(job->cli, &job->toolkit, &ours, &activation, err))
                return false;
            ce_redirect_variables(job->cli->arena, &job->toolkit, &activation.environment);
        }
        job->environment = activation.environment;
    }
    *environment = job->environment;
    return true;
}

static const char *architectures(struct cache_job *job)
{
    struct ce_arena *arena = job->cli->arena;
    struct ce_gpus gpus = ce_gpus_probe(arena);
    struct ce_strings names = {0};
    CE_EACH (gpu, &gpus)
        ce_strings_add_once(arena, &names, ce_format(arena, "sm_%u", gpu->sm));
    ce_strings_sort(&names);
    if (names.count)
        return ce_join(arena, &names, "+");
    if (gpus.failed || gpus.hidden)
        job->uncacheable = ce_format(
            arena, "{gpu} is nogpu, although this machine may have one: %s", gpus.absence);
    return "nogpu";
}

/* {cc} is read in the build's environment by every command, so that they all make the same key. */
static bool look_up(void *user, const char *name, const char **value, struct ce_error *err)
{
    struct cache_job *job = user;
    struct ce_arena *arena = job->cli->arena;
    struct ce_strings environment;
    if (ce_equal(name, "gpu")) {
        *value = architectures(job);
        return true;
    }
    if (ce_equal(name, "cc"))
        return cli_job_environment(job, &environment, err) &&
               ce_build_compilers(arena, &environment, value, err);
    if (!open_toolkit(job, err))
        return false;
    *value = ce_copy(arena, ce_version_show(job->toolkit.contents.release).text);
    return true;
}

static bool expand(struct cache_job *job, const char *template, struct ce_key *key,
                   struct ce_error *err)
{
    return ce_key_expand(&job->cli->context, template,
                         &(struct ce_key_facts){look_up, job, &job->where},
                         job->where.match_paths ? CE_LONG_KEY_LIMIT : CE_KEY_LIMIT, key, err);
}

static bool read_paths(const struct invocation *cli, struct ce_cache_paths *where,
                       struct ce_error *err)
{
    *where = (struct ce_cache_paths){.paths = cli_values(cli, "path"),
                                     .inputs = cli_values(cli, "inputs"),
                                     .anchors = cli_values(cli, "relative-to"),
                                     .match_paths = cli_has(cli, "match-paths"),
                                     .outside_links = cli_has(cli, "allow-outside-links")};
    CE_EACH (text, &where->paths)
        *text = ce_os_plain_path(cli->arena, *text);
    CE_EACH (text, &where->inputs)
        *text = ce_os_plain_path(cli->arena, *text);
    CE_EACH (name, &where->anchors)
        if (!**name || strpbrk(*name, "$=/\\*?[ \t\r\n"))
            return ce_fail(err, CE_USAGE, "--relative-to takes the name of a variable, not '%s'",
                           *name);
    return where->paths.count || !where->match_paths ||
           ce_fail(err, CE_USAGE, "--match-paths needs --path");
}

static void judge_key(struct cache_job *job)
{
    struct invocation *cli = job->cli;
    CE_EACH (part, &job->key.parts)
        if (part->gap)
            job->uncacheable = part->gap;
    if (job->uncacheable)
        job->unsavable = job->uncacheable;
    if (job->unsavable)
        cli_notice(cli, "nothing is %s under this key: %s",
                   job->uncacheable ? "restored or saved" : "saved", job->unsavable);
    if (!job->toolkit.root)
        return;
    struct ce_digest digest = ce_toolkit_digest(&job->toolkit);
    job->key.toolkit = ce_copy(cli->arena, ce_digest_hex(&digest).text);
}

bool cli_job(struct invocation *cli, struct cache_job *job, struct ce_error *err)
{
    const char *option = cli_value(cli, "key"), *argument = cli_first_argument(cli);
    struct ce_strings environment = ce_os_environment(cli->arena);
    struct ce_toolkit active;
    struct ce_error ignored;
    *job = (struct cache_job){.cli = cli, .template = option ? option : argument};
    if (!option == !argument)
        return ce_fail(err, CE_USAGE, "%s needs one key, with --key", cli->command->name);
    if (!read_paths(cli, &job->where, err) || !expand(job, job->template, &job->key, err))
        return false;
    judge_key(job);
    if (cli->program.count)
        job->where.checkouts = ce_key_checkouts(cli->arena, &job->key);
    if (cli->program.count && job->where.paths.count &&
        !ce_key_set_paths(cli->arena, &job->where, &job->key, err))
        return false;
    job->where.toolkit = job->toolkit.root;
    if (!job->where.toolkit && ce_active_toolkit(&cli->context, &environment, &active, &ignored))
        job->where.toolkit = active.root;
    return true;
}

bool cli_key(struct invocation *cli, const char **key, struct ce_error *err)
{
    struct cache_job job;
    bool ok = cli_job(cli, &job, err);
    *key = job.key.text;
    return ok;
}

bool cli_needs_paths(const struct cache_job *job, struct ce_error *err)
{
    return job->where.paths.count ||
           ce_fail(err, CE_USAGE, "%s needs --path", job->cli->command->name);
}

bool cli_save_request(const struct cache_job *job, struct ce_save_request *request,
                      struct ce_error *err)
{
    const struct invocation *cli = job->cli;
    uint64_t level = 0;
    if (!cli_number(cli, "level", 19, &level, err))
        return false;
    *request = (struct ce_save_request){.where = job->where,
                                        .attributes =
                                            ce_key_attributes(cli->arena, &job->key, &cli->program),
                                        .expansion = &job->key,
                                        .replace = cli_has(cli, "replace"),
                                        .level = (int)level};
    /* The search for the program replaces its name, and an entry records it as it was typed. */
    CE_EACH (word, &cli->program)
        CE_PUSH(cli->arena, &request->command, *word);
    return ce_key_for_paths(cli->arena, &job->where, job->key.text, &request->key, err);
}

bool cli_restore_request(struct cache_job *job, struct ce_restore_request *request,
                         struct ce_error *err)
{
    struct invocation *cli = job->cli;
    struct ce_strings lines = cli_items(cli, "restore-key", "\r\n");
    *request = (struct ce_restore_request){.key = job->key.text,
                                           .where = job->where,
                                           .expansion = &job->key,
                                           .command = cli->program,
                                           .lookup_only = cli_has(cli, "lookup-only"),
                                           .clean = cli_has(cli, "clean"),
                                           .try_scoped_key = true};
    CE_EACH (line, &lines) {
        const char *template = ce_trim(cli->arena, *line);
        struct ce_key prefix;
        if (!*template)
            continue;
        if (!expand(job, template, &prefix, err))
            return false;
        CE_PUSH(cli->arena, &request->prefixes, prefix.text);
    }
    return true;
}

static bool run_key(struct invocation *cli, struct ce_error *err)
{
    const char *key;
    if (!cli_key(cli, &key, err))
        return false;
    cli_print(cli, "%s", key);
    cli_answer(cli, "{so}", "key", ce_json_text(key));
    return true;
}

const struct command command_cache_key = {
    .name = "cache key",
    .usage = "KEY",
    .summary = "Print what a key template expands to",
    .examples = "cudaenv cache key 'magma-{os}-{cuda}-{hash:build.sh,CMakeLists.txt,src/**}'",
    .options = CACHE_OPTIONS(&key_option, &path_option),
    .arguments = {0, 1},
    .run = run_key,
};
