#include "cache/caches.h"
#include "toolkits.h"

#include "cudaenv/doctor.h"
#include "cudaenv/text.h"

/* Looks up a key and a prefix, which takes what a restore does. */
static struct ce_finding check_remote(struct call *call)
{
    struct ce_restore_request request = {.key = "cudaenv-doctor",
                                         .prefixes = ce_words(call->arena, "cudaenv-doctor-", ""),
                                         .lookup_only = true};
    struct ce_restored restored;
    struct ce_cache *cache;
    struct ce_error err;
    if (!call_remote(call) || call->context.offline)
        return (struct ce_finding){
            "cache", CE_UNCHECKED,
            call_remote(call) ? "--offline forbids asking the remote" : "no remote is set", NULL};
    if (call_cache(call, &cache, &err) && ce_cache_restore(cache, &request, &restored, &err))
        return (struct ce_finding){"cache", CE_HEALTHY,
                                   "the remote can be read; writing was not tried", NULL};
    return (struct ce_finding){
        "cache", CE_SICK,
        ce_replace(call->arena, err.message, "cannot restore cudaenv-doctor: ", ""),
        *err.hint ? ce_copy(call->arena, err.hint)
                  : "'cudaenv cache list --verbose' shows the requests"};
}

static bool run(struct call *call, struct ce_error *err)
{
    static const char *const words[] = {[CE_HEALTHY] = "ok",
                                        [CE_UNCHECKED] = "skipped",
                                        [CE_DOUBTFUL] = "warning",
                                        [CE_SICK] = "problem"};
    struct ce_findings findings = {0};
    struct ce_toolkit toolkit;
    size_t problems = 0;
    if (call_toolkit(call, &toolkit, err) && ce_toolkit_is_there(call->arena, &toolkit, err)) {
        const char *name = ce_format(call->arena, "CUDA %s in %s",
                                     ce_version_show(toolkit.contents.release).text, toolkit.root);
        CE_PUSH(call->arena, &findings, (struct ce_finding){"toolkit", CE_HEALTHY, name, NULL});
        if (!ce_examine(&call->context, &toolkit, &findings, err))
            return false;
    } else if (err->kind == CE_USAGE) {
        return false;
    } else {
        CE_PUSH(call->arena, &findings,
                (struct ce_finding){"toolkit", CE_SICK, ce_copy(call->arena, err->message),
                                    ce_copy(call->arena, err->hint)});
        ce_examine_machine(call->arena, &findings);
    }
    CE_PUSH(call->arena, &findings, check_remote(call));
    json_t *listed = json_array();
    CE_EACH (finding, &findings) {
        problems += finding->health == CE_SICK;
        call_print(call, "%-8s %-14s %s", words[finding->health], finding->check, finding->message);
        if (finding->cure)
            call_print(call, "%23s %s", "cure:", finding->cure);
        json_array_append_new(listed, json_pack("{ss ss so so}", "check", finding->check, "status",
                                                words[finding->health], "message",
                                                ce_json_text(finding->message), "cure",
                                                ce_json_text(finding->cure)));
    }
    call_answer(call, json_pack("{so}", "findings", listed));
    return !problems || ce_fail(err, CE_FAILED, "%zu of the checks found a problem", problems);
}

const struct command command_doctor = {
    .name = "doctor",
    .usage = "[VERSION]",
    .summary = "Check the driver, GPU, compilers, paths, files and cache, and name each cure",
    .examples = "cudaenv doctor",
    .options = OPTIONS(&remote_option),
    .most_arguments = 1,
    .run = run,
};
