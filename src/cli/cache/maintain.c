/* The commands that look into a cache and maintain it. */
#include "job.h"

#include "cudaenv/cache/archive.h"
#include "cudaenv/cache/explain.h"
#include "cudaenv/cache/gc.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#include <inttypes.h>

/* Without --verbose, a longer list of files is cut short. */
#define FILES_SHOWN 20

static json_t *entry_json(const struct ce_entry_info *entry)
{
    return json_pack("{so sI sI sI sI sI so}", "key", ce_json_text(entry->key), "created",
                     (json_int_t)(entry->created / CE_SECOND), "used",
                     (json_int_t)(entry->used / CE_SECOND), "files", (json_int_t)entry->files,
                     "bytes", (json_int_t)entry->bytes, "stored", (json_int_t)entry->stored,
                     "problem", ce_json_text(entry->problem));
}

/* Returns a time such as "2026-01-31 14:05", in UTC. */
static const char *show_time(struct ce_arena *arena, int64_t time)
{
    return ce_format(arena, "%.16s", ce_format_time(arena, time));
}

/* Counting the results takes a while, so it is done only for a person who sees an empty list. */
static void explain_empty_list(struct invocation *cli, const char *prefix)
{
    struct ce_cache_size size = {0};
    struct ce_error ignored;
    if (*prefix)
        cli_status(cli, "No entries start with %s", prefix);
    else if (ce_cache_is_remote(cli->cache) || cli->json || cli_has(cli, "quiet"))
        cli_status(cli, "No entries; compile results are not listed");
    else if (ce_cache_measure(cli->cache, &size, &ignored) && size.results)
        cli_status(cli,
                   "No entries, but %s of %s; see 'cudaenv list --disk' and 'cudaenv cache stats'",
                   ce_plural(cli->arena, size.results, "compile result", "compile results"),
                   ce_format_size(cli->arena, size.result_bytes));
    else
        cli_status(cli, "No entries");
}

static bool run_list(struct invocation *cli, struct ce_error *err)
{
    const char *prefix = "";
    struct ce_entry_infos entries;
    if ((cli->arguments.count && !cli_key(cli, &prefix, err)) || !cli_open_cache(cli, err) ||
        !ce_cache_list(cli->cache, prefix, &entries, err))
        return false;
    json_t *listed = json_array();
    if (entries.count)
        cli_print(cli, "%-16s  %-16s %8s %9s %9s  %s", "SAVED (UTC)", "USED", "FILES", "SIZE",
                  "STORED", "KEY");
    else
        explain_empty_list(cli, prefix);
    CE_EACH (entry, &entries) {
        cli_print(cli, "%s  %s %8" PRIu64 " %9s %9s  %s%s", show_time(cli->arena, entry->created),
                  show_time(cli->arena, entry->used), entry->files,
                  ce_format_size(cli->arena, entry->bytes),
                  ce_format_size(cli->arena, entry->stored), entry->key,
                  entry->problem ? ce_format(cli->arena, " (%s)", entry->problem) : "");
        json_array_append_new(listed, entry_json(entry));
    }
    cli_answer(cli, "{so}", "entries", listed);
    return true;
}

const struct command command_cache_list = {
    .name = "cache list",
    .usage = "[PREFIX]",
    .summary = "Show the entries, newest first",
    .examples = "cudaenv cache list llvm-",
    .options = OPTIONS(CACHE_COMMON),
    .arguments = {0, 1},
    .run = run_list,
};

static const char *printable(struct ce_arena *arena, const char *name)
{
    struct ce_buf text = {0};
    for (; *name; name++)
        ce_buf_add_char(&text, (char)((unsigned char)*name < ' ' ? '?' : *name));
    return ce_buf_finish(&text, arena);
}

static json_t *show_files(struct invocation *cli, const struct ce_entry_details *shown)
{
    json_t *contents = json_array();
    CE_EACH (file, &shown->files) {
        cli_print(cli, "%-8s %04o %12" PRIu64 "  %s%s%s", file->type, file->mode, file->size,
                  printable(cli->arena, file->path), file->target ? " -> " : "",
                  file->target ? printable(cli->arena, file->target) : "");
        if (cli->json)
            append_json(contents, "{so ss si sI so}", "path", ce_json_text(file->path), "type",
                        file->type, "mode", (int)file->mode, "size", (json_int_t)file->size,
                        "target", ce_json_text(file->target));
    }
    return contents;
}

static bool run_show(struct invocation *cli, struct ce_error *err)
{
    struct ce_entry_details shown;
    const char *key;
    if (!cli_key(cli, &key, err) || !cli_open_cache(cli, err) ||
        !ce_cache_show(cli->cache, key, &shown, err))
        return false;
    cli_print(cli,
              "Key:    %s\nSaved:  %s UTC\nPaths:  %s\nFiles:  %" PRIu64
              ", %s, stored in %s\nInputs: %zu",
              key, show_time(cli->arena, shown.entry.created),
              printable(cli->arena, ce_join(cli->arena, &shown.paths, ", ")), shown.entry.files,
              ce_format_size(cli->arena, shown.entry.bytes),
              ce_format_size(cli->arena, shown.entry.stored), shown.inputs);
    if (shown.signer)
        cli_print(cli, "Signer: %s", shown.signer);
    cli_answer(cli, "o", entry_json(&shown.entry));
    json_object_del(cli->result, "used");
    cli_answer(cli, "{so so sI}", "signer", ce_json_text(shown.signer), "paths",
               ce_json_strings(&shown.paths), "inputs", (json_int_t)shown.inputs);
    if (cli_has(cli, "files"))
        cli_answer(cli, "{so}", "contents", show_files(cli, &shown));
    return true;
}

const struct command command_cache_show = {
    .name = "cache show",
    .usage = "KEY",
    .summary = "Describe an entry",
    .examples = "cudaenv cache show llvm-17 --files",
    .options = CACHE_OPTIONS(&key_option, OPTION("files", .help = "list every file")),
    .arguments = {0, 1},
    .run = run_show,
};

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
        append_json(files, "{so ss}", "path", ce_json_text(file->name), "change", file->change);
    }
    if (shown < count)
        cli_print(cli, "  and %zu more, which --verbose shows", count - shown);
    return json_pack("{ss so so so so so}", "kind", difference->kind, "name",
                     ce_json_text(difference->name), "now", ce_json_text(difference->now), "then",
                     ce_json_text(difference->then), "message", ce_json_text(difference->message),
                     "files", files);
}

static json_t *report_explanation(const struct invocation *cli, const char *subject,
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
static bool run_explain(struct invocation *cli, struct ce_error *err)
{
    struct cache_job job;
    struct ce_explanation now, earlier = {0};
    if (!cli_job(cli, &job, err) || !cli_open_cache(cli, err))
        return false;
    struct ce_explain_request request = {
        .key = job.key, .where = job.where, .command = cli->program};
    if (!ce_cache_explain(cli->cache, &request, &now, err))
        return false;
    bool hit = now.exact && !now.entry.problem && !now.disagrees && !job.uncacheable;
    request.before = now.entry.created;
    if (hit && request.before && !ce_cache_explain(cli->cache, &request, &earlier, err))
        return false;
    if (!now.exact)
        cli_print(cli, "There is no entry %s%s.", job.key.text,
                  now.entry.key ? "" : ", and none with a similar key");
    if (job.uncacheable)
        cli_print(cli, "No build is cached under this key: %s.", job.uncacheable);
    cli_answer(cli, "{so sb}", "key", ce_json_text(job.key.text), "cache_hit", hit);
    cli_answer(
        cli, "o",
        report_explanation(cli, now.exact ? "There is an entry" : "The nearest entry is", &now));
    cli_answer(cli, "{so}", "earlier",
               earlier.entry.key
                   ? report_explanation(cli, "Before that, the nearest entry was", &earlier)
                   : json_null());
    return true;
}

const struct command command_cache_explain = {
    .name = "cache explain",
    .usage = "--key KEY [--path PATTERN...] [-- COMMAND...]",
    .summary = "Say why a key misses: what differs from the nearest entry",
    .examples = "cudaenv cache explain --key 'magma-{cuda}-{hash:build.sh,CMakeLists.txt,src/**}'",
    .options = CACHE_OPTIONS(&key_option, PATH_OPTIONS),
    .program = MAY_HAVE_PROGRAM,
    .run = run_explain,
};

static bool run_export(struct invocation *cli, struct ce_error *err)
{
    const char *stored, *path = cli_value(cli, "output");
    struct ce_entry_info entry;
    struct ce_restore_request request;
    struct cache_job job;
    if (!path)
        return ce_fail(err, CE_USAGE, "cache export needs -o FILE");
    if (!cli_job(cli, &job, err) || !cli_restore_request(&job, &request, err) ||
        !cli_open_cache(cli, err) || !ce_cache_find_variant(cli->cache, &request, &stored, err) ||
        !ce_cache_export(cli->cache, stored, path, &entry, err))
        return false;
    const char *key = job.key.text;
    cli_status(cli, "Exported %s to %s: %s", key, path,
               ce_plural(cli->arena, entry.files, "file", "files"));
    cli_answer(cli, "{so so sI}", "key", ce_json_text(key), "file", ce_json_text(path), "files",
               (json_int_t)entry.files);
    return true;
}

const struct command command_cache_export = {
    .name = "cache export",
    .usage = "--key KEY -o FILE",
    .summary = "Write an entry as an archive",
    .examples = "cudaenv cache export --key 'magma-{cuda}' -o magma_cuda128_release.7z",
    .options = CACHE_OPTIONS(&key_option,
                             OPTION("output", "FILE", "a .tar.zst, .tar.gz, .zip or .7z", 'o')),
    .arguments = {0, 1},
    .run = run_export,
};

static bool run_verify(struct invocation *cli, struct ce_error *err)
{
    struct ce_entry_infos entries;
    const char *key = NULL;
    size_t damaged = 0, untrusted = 0;
    if (((cli->arguments.count || cli_has(cli, "key")) && !cli_key(cli, &key, err)) ||
        !cli_open_cache(cli, err) || !ce_cache_verify(cli->cache, key, &entries, err))
        return false;
    json_t *listed = json_array();
    CE_EACH (entry, &entries) {
        damaged += entry->problem && !entry->untrusted;
        untrusted += entry->untrusted;
        if (entry->problem)
            cli_print(cli, "%s: %s: %s", entry->untrusted ? "untrusted" : "damaged", entry->key,
                      entry->problem);
        append_json(listed, "{so so}", "key", ce_json_text(entry->key), "problem",
                    ce_json_text(entry->problem));
    }
    cli_print(cli, "%zu of %s whole", entries.count - damaged - untrusted,
              ce_plural(cli->arena, entries.count, "entry is", "entries are"));
    cli_answer(cli, "{so}", "entries", listed);
    if (!damaged && !untrusted)
        return true;
    if (!damaged) {
        ce_error_set(err, CE_INTEGRITY, "the cache has entries that no trusted key signed");
        return ce_hint(err, "a signing save replaces one, and 'cudaenv cache rm KEY' removes it");
    }
    ce_error_set(err, CE_INTEGRITY, "the cache has damaged entries");
    return ce_hint(err, "the next save of a key repairs it, and 'cudaenv cache gc' removes them");
}

const struct command command_cache_verify = {
    .name = "cache verify",
    .usage = "[KEY]",
    .summary = "Check every byte of one entry, or of all",
    .examples = "cudaenv cache verify",
    .options = CACHE_OPTIONS(&key_option),
    .arguments = {0, 1},
    .run = run_verify,
};

static bool run_rm(struct invocation *cli, struct ce_error *err)
{
    const char *key;
    if (!cli_key(cli, &key, err) || !cli_open_cache(cli, err) ||
        !ce_cache_remove_with_variants(cli->cache, key, err))
        return false;
    cli_status(cli, "Removed %s. 'cudaenv cache gc%s' frees its space.", key,
               ce_cache_is_remote(cli->cache) ? "" : cli_local_option());
    cli_answer(cli, "{so}", "key", ce_json_text(key));
    return true;
}

const struct command command_cache_rm = {
    .name = "cache rm",
    .usage = "KEY",
    .summary = "Remove an entry",
    .examples = "cudaenv cache rm llvm-17",
    .options = CACHE_OPTIONS(&key_option),
    .arguments = {0, 1},
    .run = run_rm,
};

static bool read_gc_request(const struct invocation *cli, struct ce_gc_request *request,
                            struct ce_error *err)
{
    const char *size = cli_value(cli, "max-size"), *age = cli_value(cli, "max-age");
    *request = (struct ce_gc_request){.size = ce_cache_size_limit(cli->cache),
                                      .age_seconds = UINT64_MAX,
                                      .dry_run = cli_has(cli, "dry-run")};
    if (size && !ce_parse_size(size, &request->size))
        return ce_fail(err, CE_USAGE, "--max-size must be a size such as 20G or 500M, not '%s'",
                       size);
    if (age && !ce_parse_duration(age, &request->age_seconds))
        return ce_fail(err, CE_USAGE, "--max-age must be a time such as 30d or 12h, not '%s'", age);
    return true;
}

static void print_gc_result(struct invocation *cli, const struct ce_gc_result *result, bool dry_run)
{
    struct ce_arena *arena = cli->arena;
    if (dry_run)
        CE_EACH (key, &result->removed)
            cli_print(cli, "Would remove %s", *key);
    cli_print(cli, "%s %s and %s %s; %s %s", dry_run ? "Would remove" : "Removed",
              ce_plural(arena, result->removed.count, "entry", "entries"),
              dry_run ? "free about" : "freed", ce_format_size(arena, result->bytes_freed),
              ce_plural(arena, result->entries_kept, dry_run ? "entry would take" : "entry takes",
                        dry_run ? "entries would take" : "entries take"),
              ce_format_size(arena, result->bytes_kept - result->bytes_pending));
    if (result->results_removed || result->results_kept)
        cli_print(cli, "Those sizes include the compile cache: %s %s, and %s",
                  ce_plural(arena, result->results_removed, "result", "results"),
                  dry_run ? "would go" : "went",
                  ce_plural(arena, result->results_kept, "stays", "stay"));
    if (result->bytes_pending)
        cli_print(
            cli,
            "Another %s stays for saves and restores that may be running; a gc frees it after "
            "an hour, or CUDAENV_CACHE_GRACE",
            ce_format_size(arena, result->bytes_pending));
}

static bool run_gc(struct invocation *cli, struct ce_error *err)
{
    struct ce_gc_request request;
    struct ce_gc_result result;
    if (!cli_open_cache(cli, err) || !read_gc_request(cli, &request, err) ||
        !ce_cache_gc(cli->cache, &request, &result, err))
        return false;
    print_gc_result(cli, &result, request.dry_run);
    if (ce_cache_is_remote(cli->cache))
        cli_status(cli, "That is on the remote; --remote local collects this machine's cache");
    /* clang-format off */
    cli_answer(cli, "{sI sI sI sI sI sI sI sI so sb}",
        "entries_removed", (json_int_t)result.removed.count,
        "entries_kept", (json_int_t)result.entries_kept,
        "results_removed", (json_int_t)result.results_removed,
        "results_kept", (json_int_t)result.results_kept,
        "packs_repacked", (json_int_t)result.packs_repacked,
        "bytes_freed", (json_int_t)result.bytes_freed,
        "bytes_kept", (json_int_t)result.bytes_kept,
        "bytes_pending", (json_int_t)result.bytes_pending,
        "removed", ce_json_strings(&result.removed),
        "dry_run", request.dry_run);
    /* clang-format on */
    return true;
}

const struct command command_cache_gc = {
    .name = "cache gc",
    .usage = "",
    .summary = "Evict the least recently used, and free the space",
    .examples = "cudaenv cache gc --max-size 20G --max-age 30d",
    .options =
        CACHE_OPTIONS(OPTION("max-size", "SIZE",
                             "evict until the cache is this small (default for the local cache: "
                             "CUDAENV_CACHE_MAX_SIZE, or 20G)"),
                      OPTION("max-age", "TIME", "evict what has not been used for this long"),
                      OPTION("dry-run", .help = "say what would be removed, and change nothing")),
    .run = run_gc,
};

static bool run_keygen(struct invocation *cli, struct ce_error *err)
{
    const char *path = cli_first_argument(cli), *public_key;
    if (!path)
        return ce_fail(err, CE_USAGE, "cache keygen needs the name of a new file");
    if (!ce_cache_generate_key(cli->arena, ce_os_plain_path(cli->arena, path), &public_key, err))
        return err->kind == CE_EXISTS &&
               ce_hint(err, "a key is never overwritten; choose another name");
    cli_status(
        cli,
        "Wrote the secret key to %s, for CUDAENV_CACHE_SIGNING_KEY. Give readers this public "
        "key, in CUDAENV_CACHE_TRUSTED_KEYS:",
        path);
    cli_print(cli, "%s", public_key);
    cli_answer(cli, "{so ss}", "file", ce_json_text(path), "public_key", public_key);
    return true;
}

const struct command command_cache_keygen = {
    .name = "cache keygen",
    .usage = "FILE",
    .summary = "Make a signing key, and print its public key",
    .examples = "cudaenv cache keygen ci.key > ci.pub",
    .arguments = {0, 1},
    .run = run_keygen,
};
