#include "git.h"

#include "cache/tree/walk.h"
#include "cudaenv/base/encoding.h"
#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/cache/cache.h"
#include "cudaenv/core/text.h"

#define SUBMODULE_MODE "160000 "
/* This many names fit on any system's command line. */
#define NAMES_PER_CALL 100

/* Gives what git prints on stdout, split at each NUL. `words` are its arguments, with spaces
 * between, and `paths`, which may be NULL, are more. */
static bool ask_git(struct ce_arena *arena, const char *folder, const char *words,
                    const struct ce_strings *paths, struct ce_strings *records,
                    struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(arena);
    struct ce_strings arguments = ce_words(
        arena, ce_format(arena, "git -C FOLDER --no-optional-locks --literal-pathspecs %s", words),
        " ");
    struct ce_buf output = {0}, errors = {0};
    struct ce_process git = {
        .arguments = &arguments, .output = &output, .errors = &errors, .timeout_seconds = 300};
    int status = 0;
    *records = (struct ce_strings){0};
    arguments.items[0] = ce_find_program(arena, &environment, "git");
    arguments.items[2] = folder;
    for (size_t i = 0; paths && i < paths->count; i++)
        CE_PUSH(arena, &arguments, paths->items[i]);
    if (!arguments.items[0])
        return ce_fail(err, CE_FAILED, "there is no git on PATH");
    bool ran = ce_os_run(&git, &status, err);
    struct ce_strings complaints = ce_words(arena, ce_buf_finish(&errors, arena), "\r\n");
    size_t size = output.size;
    const char *text = ce_buf_finish(&output, arena);
    for (size_t at = 0; at < size; at += strlen(text + at) + 1)
        CE_PUSH(arena, records, text + at);
    if (!ran || status == 0)
        return ran;
    return ce_fail(err, CE_FAILED, "git says: %s",
                   complaints.count ? complaints.items[0] : "nothing");
}

struct ce_strings ce_git_tracked(struct ce_arena *arena, const char *folder)
{
    struct ce_strings paths;
    struct ce_error ignored;
    if (!ask_git(arena, folder, "ls-files -z --recurse-submodules", NULL, &paths, &ignored))
        return (struct ce_strings){0};
    CE_EACH (path, &paths)
        *path = ce_path_join(arena, folder, *path);
    return paths;
}

struct ce_strings ce_parts_tracked(struct ce_arena *arena, const struct ce_key_parts *parts)
{
    struct ce_strings all = {0};
    CE_EACH (part, parts) {
        if (!part->folder)
            continue;
        struct ce_strings paths = ce_git_tracked(arena, part->folder);
        CE_EACH (path, &paths)
            CE_PUSH(arena, &all, *path);
    }
    return all;
}

static bool is_repository(struct ce_arena *arena, const char *folder)
{
    return ce_type_of(ce_path_join(arena, folder, ".git")) != CE_ABSENT;
}

/* A placeholder such as .gitkeep makes no folder one of sources. */
static bool outputs_hold_sources(const struct ce_reading *reading, const char *folder)
{
    struct ce_strings tracked = ce_git_tracked(reading->context->arena, folder);
    CE_EACH (path, &tracked)
        if (!ce_after(ce_path_name(*path), ".git") && ce_reading_is_output(reading, *path))
            return true;
    return false;
}

/* CI systems that keep only the project's folder make users put the home and the store there. */
static bool is_our_own(const struct ce_context *context, const char *path)
{
    struct ce_error ignored;
    const char *store;
    return strstr(path, "/" CE_STAGE_PREFIX) ||
           (context->home && ce_path_inside(path, context->home)) ||
           (ce_cache_folder(context, &store, &ignored) && ce_path_inside(path, store));
}

/* The digest covers what git would record: the kind, the executable bit and the content. */
static bool digest_change(const struct ce_reading *reading, struct ce_hashed_file *file,
                          struct ce_error *err)
{
    struct ce_arena *arena = reading->context->arena;
    struct ce_key_part inner = {0};
    struct ce_stat stat;
    const char *content = "";
    if (!ce_os_stat(file->path, &stat, err))
        return false;
    file->changed = stat.changed;
    if (stat.type == CE_REGULAR) {
        if (!ce_sha256_of_file(file->path, &file->digest, err))
            return false;
        content = ce_format(arena, "%s %d", ce_digest_hex(&file->digest).text, !(stat.mode & 0100));
    } else if (stat.type == CE_SYMLINK) {
        if (!ce_os_read_link(arena, file->path, &content, err))
            return false;
    } else if (stat.type == CE_FOLDER && is_repository(arena, file->path)) {
        if (!ce_placeholder_git(reading, file->path, &inner, err))
            return false;
        content = inner.value;
    }
    content = ce_format(arena, "%d %s", (int)stat.type, content);
    file->digest = ce_sha256_of(content, strlen(content));
    return true;
}

/* "git status" does not look at a file that is marked assume-unchanged or skip-worktree. A record
 * is "TAG MODE OBJECT STAGE\tNAME", and a sparse checkout lacks the files whose tag is S. */
static bool list_hidden_changes(struct ce_arena *arena, const char *folder,
                                struct ce_strings *names, struct ce_error *err)
{
    struct ce_strings records, marked = {0}, objects = {0};
    if (!ask_git(arena, folder, "ls-files -z -v --stage", NULL, &records, err))
        return false;
    CE_EACH (record, &records) {
        const char *tab = strchr(*record, '\t');
        struct ce_stat stat;
        if (!tab || !strchr("hsS", **record) || !ce_after(*record + 1, " 100"))
            continue;
        if (!ce_os_stat(ce_path_join(arena, folder, tab + 1), &stat, err))
            return false;
        if (stat.type == CE_REGULAR) {
            CE_PUSH(arena, &marked, tab + 1);
            CE_PUSH(arena, &objects, *record + strlen("h 100644 "));
        } else if (stat.type != CE_ABSENT || **record == 'h') {
            ce_strings_add_once(arena, names, tab + 1);
        }
    }
    for (size_t at = 0; at < marked.count; at += NAMES_PER_CALL) {
        struct ce_strings batch = {.items = marked.items + at,
                                   .count = CE_MIN(marked.count - at, NAMES_PER_CALL)};
        if (!ask_git(arena, folder, "hash-object --", &batch, &records, err))
            return false;
        struct ce_strings lines = ce_words(arena, records.count ? records.items[0] : "", "\r\n");
        for (size_t i = 0; i < batch.count; i++)
            if (i >= lines.count || !ce_after(objects.items[at + i], lines.items[i]))
                ce_strings_add_once(arena, names, batch.items[i]);
    }
    return true;
}

/* Git names each file from the top of the repository, where the folder is called `prefix`. */
static bool list_changes(const struct ce_reading *reading, const char *prefix,
                         struct ce_key_part *part, struct ce_error *err)
{
    struct ce_arena *arena = reading->context->arena;
    struct ce_strings records, names = {0};
    bool asked = false, in_tree = false;
    if (!ask_git(arena, part->folder,
                 "status --porcelain -z --no-renames --untracked-files=all "
                 "--ignore-submodules=none -- .",
                 NULL, &records, err))
        return false;
    CE_EACH (record, &records) {
        const char *name = strlen(*record) > 3 ? ce_after(*record + 3, prefix) : NULL;
        if (!name)
            continue;
        name = ce_path_clean(arena, name);
        const char *path = ce_path_join(arena, part->folder, name);
        if (**record == '?' && ce_reading_is_output(reading, path)) {
            in_tree = asked ? in_tree : outputs_hold_sources(reading, part->folder);
            asked = true;
            if (!in_tree)
                continue;
        }
        if (**record != '?' || !is_our_own(reading->context, path))
            CE_PUSH(arena, &names, name);
    }
    if (!list_hidden_changes(arena, part->folder, &names, err))
        return false;
    ce_strings_sort(&names);
    CE_EACH (name, &names) {
        struct ce_hashed_file file = {.name = *name,
                                      .path = ce_path_join(arena, part->folder, *name)};
        if (!digest_change(reading, &file, err))
            return false;
        CE_PUSH(arena, &part->files, file);
    }
    return true;
}

/* In a folder without a .git, git answers for the repository above. That is right only if it tracks
 * files there. This sets the value when the folder is a submodule that has not been fetched. */
static bool ask_repository_above(const struct ce_reading *reading, struct ce_key_part *part,
                                 struct ce_error *err)
{
    struct ce_arena *arena = reading->context->arena;
    const char *name = ce_path_name(part->folder);
    struct ce_strings records, names;
    struct ce_strings asked = {0};
    CE_PUSH(arena, &asked, *name ? name : ".");
    if (!ask_git(arena, ce_path_parent(arena, part->folder), "ls-files -z --stage --", &asked,
                 &records, err))
        return false;
    if (!records.count) {
        ce_error_set(err, CE_FAILED, "git tracks no file in %s", part->folder);
        return ce_hint(err, "{hash:GLOB} covers files that git does not");
    }
    const char *commit = ce_after(records.items[0], SUBMODULE_MODE);
    const char *tab = strchr(records.items[0], '\t');
    if (!commit || !tab || !ce_equal(tab + 1, name))
        return true;
    part->value = ce_copy_bytes(arena, commit, strcspn(commit, " "));
    if (!ce_list_folder(arena, part->folder, &names, err))
        return false;
    CE_EACH (each, &names)
        if (!ce_reading_is_output(reading, ce_path_join(arena, part->folder, *each)))
            part->gap =
                ce_format(arena, "git cannot see the files in %s, which has no .git", part->folder);
    return true;
}

bool ce_placeholder_git(const struct ce_reading *reading, const char *folder,
                        struct ce_key_part *part, struct ce_error *err)
{
    struct ce_arena *arena = reading->context->arena;
    struct ce_strings records;
    if (!ce_absolute_path(arena, ce_os_plain_path(arena, folder), &folder, err))
        return false;
    part->folder = ce_resolve_path(arena, folder);
    if (!is_repository(arena, part->folder) && !ask_repository_above(reading, part, err))
        return false;
    if (part->value)
        return true;
    if (!ask_git(arena, part->folder, "rev-parse --show-prefix --verify HEAD", NULL, &records, err))
        return false;
    struct ce_strings lines = ce_words(arena, records.count ? records.items[0] : "", "\r\n");
    if (!lines.count)
        return ce_fail(err, CE_FAILED, "git names no commit");
    part->value = lines.items[lines.count - 1];
    const char *prefix = lines.count > 1 ? lines.items[0] : "", *current;
    if (!list_changes(reading, prefix, part, err) || !ce_os_current_folder(arena, &current, err))
        return false;
    const char *below = ce_path_inside(current, part->folder);
    part->place = ce_format(arena, "%s\n%s", prefix, below ? below : "");
    struct ce_buf changes = {0};
    CE_EACH (file, &part->files) {
        ce_put_text(&changes, file->name);
        ce_put_digest(&changes, &file->digest);
    }
    struct ce_digest digest = ce_sha256_of(ce_buf_text(&changes), changes.size);
    if (changes.size)
        part->value = ce_format(arena, "%s-%.16s", part->value, ce_digest_hex(&digest).text);
    ce_buf_free(&changes);
    return true;
}
