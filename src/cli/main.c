/* Runs one command, prints its error once, and picks the exit status. */
#include "command.h"
#include "console.h"

#include "cudaenv/base/path.h"
#include "cudaenv/cache/cache.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/home/home.h"

#include <stdio.h>

enum {
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    JOBS_LIMIT = 1024
};

static bool prepare_context(struct invocation *cli, struct ce_error *err)
{
    uint64_t jobs = CE_MIN(ce_os_processors(), JOBS_LIMIT);
    if (!cli_number(cli, "jobs", JOBS_LIMIT, &jobs, err))
        return false;
    cli->context = (struct ce_context){
        .arena = cli->arena,
        .jobs = (unsigned)jobs,
        .offline = cli_has(cli, "offline"),
        .events = console_events(cli_has(cli, "verbose") ? CE_DETAIL
                                 : cli_has(cli, "quiet") ? CE_NOTICE
                                                         : CE_STATUS),
    };
    return ce_home_find(cli->arena, &cli->context.home, err) || cli->command->home_optional;
}

static bool dispatch(struct invocation *cli, struct ce_error *err)
{
    const char *first = cli_first_argument(cli);
    if (cli_has(cli, "version")) {
        cli_print(cli, "cudaenv %s", CE_VERSION);
        cli_answer(cli, "{ss}", "version", CE_VERSION);
        return true;
    }
    if (cli_has(cli, "help") || (!cli->command && !first)) {
        help_show(cli, cli->command, first);
        return true;
    }
    if (!cli->command)
        return ce_fail(err, CE_USAGE, "%s needs a subcommand", first);
    return prepare_context(cli, err) && cli->command->run(cli, err);
}

static int report_failure(struct invocation *cli, struct ce_error *err)
{
    const char *name = cli->command ? cli->command->name : cli_first_argument(cli);
    if (err->kind == CE_USAGE && !*err->hint)
        ce_error_set_hint(err, "run 'cudaenv %s%s--help'", name ? name : "", name ? " " : "");
    if (err->kind == CE_NO_SPACE && name && ce_after(name, "cache") &&
        ce_equal(err->hint, CE_DISK_FULL_HINT))
        ce_error_set_hint(err,
                          "free some space ('cudaenv cache gc%s --max-size SIZE' may help), or "
                          "set CUDAENV_CACHE_DIR to a folder on a larger disk",
                          cli_local_option());
    /* An empty script would succeed, and the build go on with some other nvcc. */
    const char *failing =
        cli->command && cli->command->failing_script ? cli->command->failing_script(cli) : NULL;
    if (failing && !ce_os_stdout_is_terminal())
        cli_print(cli, "%s", failing);
    fflush(stdout);
    console_error(err);
    const char *message = secrets_hide(cli->arena, err->message, true);
    const char *hint = *err->hint ? secrets_hide(cli->arena, err->hint, true) : NULL;
    cli_answer(cli, "{s{so so ss*}}", "error", "message", ce_json_text(message), "hint",
               ce_json_text(hint), "kind", err->kind == CE_UNAVAILABLE ? "unavailable" : NULL);
    return cli->status ? cli->status : err->kind == CE_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

/* A link to this program that is named nvcc runs the next nvcc on PATH through the cache. Returns
 * the words of the command line, which end with NULL. */
static char **command_words(struct ce_arena *arena, int argc, char **argv)
{
    if (argc == 0)
        return argv;
    if (!ce_equal(ce_path_name(argv[0]), "nvcc"))
        return argv + 1;
    char **words = CE_NEW(arena, char *, (size_t)argc + 2);
    words[0] = "compile";
    words[1] = "nvcc";
    for (int i = 1; i < argc; i++)
        words[i + 1] = argv[i];
    return words;
}

int main(int argc, char **argv)
{
    argv = ce_os_start(argv);
    ce_os_catch_interrupts();
    secrets_note_arguments(argv);

    struct ce_arena arena = {0};
    struct invocation cli = {.arena = &arena};
    struct ce_error err;
    bool ok = cli_parse(&cli, command_words(&arena, argc, argv), &err) && dispatch(&cli, &err);
    int status = ok ? cli.status : report_failure(&cli, &err);
    ce_cache_close(cli.cache);
    if (cli.json && cli.result)
        fputs(ce_json_finish(&arena, json_incref(cli.result)), stdout);
    json_decref(cli.result);
    if ((fflush(stdout) != 0 || ferror(stdout)) && ok) {
        ce_error_set(&err, CE_FAILED, "cannot write to standard output");
        console_error(&err);
        status = EXIT_FAILED;
    }
    ce_arena_free(&arena);
    ce_os_finish_interrupt();
    return status;
}
