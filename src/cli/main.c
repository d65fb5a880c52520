/* Runs one command, prints its error once, and picks the exit status. */
#include "command.h"
#include "console.h"

#include "cudaenv/cache.h"
#include "cudaenv/home.h"
#include "cudaenv/text.h"

#include <stdio.h>

enum {
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    JOBS_LIMIT = 1024
};

static bool prepare_context(struct call *call, struct ce_error *err)
{
    const char *text = call_value(call, "jobs");
    uint64_t jobs = CE_MIN(ce_os_processors(), JOBS_LIMIT);
    if (text && (!ce_parse_u64(text, &jobs) || jobs < 1 || jobs > JOBS_LIMIT))
        return ce_fail(err, CE_USAGE, "--jobs must be a number from 1 to %d, not '%s'", JOBS_LIMIT,
                       text);
    call->context = (struct ce_context){
        .arena = call->arena,
        .jobs = (unsigned)jobs,
        .offline = call_has(call, "offline"),
        .events = console_events(call_has(call, "verbose") ? CE_DETAIL
                                 : call_has(call, "quiet") ? CE_NOTICE
                                                           : CE_STATUS),
    };
    return ce_home_find(call->arena, &call->context.home, err);
}

static bool dispatch(struct call *call, struct ce_error *err)
{
    const char *group = call_first_argument(call);
    if (call_has(call, "version")) {
        call_print(call, "cudaenv %s", CE_VERSION);
        call_answer(call, json_pack("{ss}", "version", CE_VERSION));
        return true;
    }
    if (call_has(call, "help") || (!call->command && !group)) {
        help_show(call, call->command, group);
        return true;
    }
    if (!call->command)
        return ce_fail(err, CE_USAGE, "%s needs a subcommand", group);
    return prepare_context(call, err) && call->command->run(call, err);
}

static int report_failure(struct call *call, struct ce_error *err)
{
    const char *name = call->command ? call->command->name : call_first_argument(call);
    if (err->kind == CE_USAGE && !*err->hint)
        ce_error_set_hint(err, "run 'cudaenv %s%s--help'", name ? name : "", name ? " " : "");
    /* An empty script would succeed, and the build go on with some other nvcc. */
    const char *failing =
        call->command && call->command->failing_script ? call->command->failing_script(call) : NULL;
    if (failing && !ce_os_stdout_is_terminal())
        call_print(call, "%s", failing);
    fflush(stdout);
    console_error(err);
    if (!call->result)
        call->result = json_object();
    json_object_set_new(call->result, "error",
                        json_pack("{so so}", "message", ce_json_text(err->message), "hint",
                                  ce_json_text(*err->hint ? err->hint : NULL)));
    return call->status ? call->status : err->kind == CE_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

int main(int argc, char **argv)
{
    argv = ce_os_start(argv);
    ce_os_catch_interrupts();

    struct ce_arena arena = {0};
    struct call call = {.arena = &arena};
    struct ce_error err;
    bool ok = call_parse(&call, argv + (argc > 0), &err) && dispatch(&call, &err);
    int status = ok ? call.status : report_failure(&call, &err);
    ce_cache_close(call.cache);
    if (call.json && call.result)
        fputs(ce_json_finish(&arena, json_incref(call.result)), stdout);
    json_decref(call.result);
    if ((fflush(stdout) != 0 || ferror(stdout)) && ok) {
        ce_error_set(&err, CE_FAILED, "cannot write to standard output");
        console_error(&err);
        status = EXIT_FAILED;
    }
    ce_arena_free(&arena);
    ce_os_finish_interrupt();
    return status;
}
