#include "job.h"

#include "cudaenv/cache/explain.h"
#include "cudaenv/core/text.h"

/* Without --verbose, a longer list of files is cut short. */
#define FILES_SHOWN 20

static void print_entry(const struct invocation *cli, const char *subject,
                        const struct ce_entry_info *entry)
{
    if (entry->problem)
        cli_print(cli, "%s %s, but it cannot be used: %s.", subject, entry->key, entry->problem);
    else
        cli_print(cli, "%s %s, saved %s UTC.", subject, entry->key,
                  show_time(cli->arena, entry->created));
}

static json_t *report_difference(const struct invocation *cli,
                                 const struct ce_difference *difference)
{
    size_t count = difference->files.count;
    size_t shown = cli_has(cli, "verbose") ? count : CE_MIN(count, FILES_SHOWN);
    json_t *files = json_array();
    cli_print(cli, "%s%s", difference->message, count ? ":" : ".");
    for (size_t i = 0; i < count; i++) {
        const struct ce_changed_file *file = &difference->files.items[i];
        if (i < shown)
            cli_print(cli, "  %-8s %s", file->change, file->name);
        json_array_append_new(
            files, json_pack("{so ss}", "path", ce_json_text(file->name), "change", file->change));
    }
    if (shown < count)
        cli_print(cli, "  and %zu more, which --verbose shows", count - shown);
    return json_pack("{ss so so so so so}", "kind", difference->kind, "name",
                     ce_json_text(difference->name), "now", ce_json_text(difference->now), "then",
                     ce_json_text(difference->then), "message", ce_json_text(difference->message),
                     "files", files);
}

static json_t *report(const struct invocation *cli, const char *subject,
                      const struct ce_explanation *explanation)
{
    json_t *differences = json_array();
    if (explanation->entry.key)
        print_entry(cli, subject, &explanation->entry);
    CE_EACH (difference, &explanation->differences)
        json_array_append_new(differences, report_difference(cli, difference));
    return json_pack("{so so so}", "nearest_key", ce_json_text(explanation->entry.key), "problem",
                     ce_json_text(explanation->entry.problem), "differences", differences);
}

/* "cache run" saves the key right after its miss, so for a key that hits, the question may be why
 * it missed then. */
static bool run(struct invocation *cli, struct ce_error *err)
{
    struct cache_job job;
    struct ce_cache *cache;
    struct ce_explanation now, earlier = {0};
    if (!cli_job(cli, &job, err) || !cli_cache(cli, &cache, err))
        return false;
    struct ce_explain_request request = {
        .key = job.key, .where = job.where, .command = cli->program};
    if (!ce_cache_explain(cache, &request, &now, err))
        return false;
    bool hit = now.exact && !now.entry.problem && !now.disagrees && !job.uncacheable;
    request.before = now.entry.created;
    if (hit && request.before && !ce_cache_explain(cache, &request, &earlier, err))
        return false;
    if (!now.exact)
        cli_print(cli, "There is no entry %s%s.", job.key.text,
                  now.entry.key ? "" : ", and none with a similar key");
    if (job.uncacheable)
        cli_print(cli, "No build is cached under this key: %s.", job.uncacheable);
    json_t *answer = json_pack("{so sb}", "key", ce_json_text(job.key.text), "cache_hit", hit);
    json_object_update_new(
        answer, report(cli, now.exact ? "There is an entry" : "The nearest entry is", &now));
    json_object_set_new(answer, "earlier",
                        earlier.entry.key
                            ? report(cli, "Before that, the nearest entry was", &earlier)
                            : json_null());
    cli_answer(cli, answer);
    return true;
}

const struct command command_cache_explain = {
    .name = "cache explain",
    .usage = "--key KEY [--path PATTERN...] [-- COMMAND...]",
    .summary = "Say why a key misses: what differs from the nearest entry",
    .examples = "cudaenv cache explain --key 'magma-{cuda}-{hash:build.sh,CMakeLists.txt,src/**}'",
    .options = CACHE_OPTIONS(&key_option, PATH_OPTIONS),
    .takes_program = true,
    .program_optional = true,
    .run = run,
};
