#include "placeholders.h"

#include "cache/tree/scan.h"
#include "cudaenv/base/context.h"
#include "cudaenv/base/encoding.h"
#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/cache/cache.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"

#define SUBMODULE_MODE "160000 "
/* This many names fit on any system's command line. */
#define NAMES_PER_CALL 100

struct hashing {
    const struct ce_reading *reading;
    struct ce_arena *arena;
    struct ce_patterns patterns;
    struct ce_key_part *part;
    size_t direct;          /* the number of files that hashFiles() would see */
    struct ce_map earlier;  /* from a path to the file as it was hashed before */
    struct ce_map followed; /* the folders that links have led to */
};

enum ce_part_kind ce_part_kind(const struct ce_key_part *part)
{
    if (CE_IS_ONE_OF(part->placeholder, "os", "arch", "cuda", "cc", "gpu"))
        return CE_PART_TOOL;
    return ce_after(part->placeholder, "env:")    ? CE_PART_VARIABLE
           : ce_after(part->placeholder, "hash:") ? CE_PART_HASH
           : ce_after(part->placeholder, "git:")  ? CE_PART_GIT
                                                  : CE_PART_UNKNOWN;
}

bool ce_parts_have(const struct ce_key_parts *parts, enum ce_part_kind kind)
{
    CE_EACH (part, parts)
        if (ce_part_kind(part) == kind)
            return true;
    return false;
}

bool ce_reading_is_output(const struct ce_reading *reading, const char *path)
{
    return ce_patterns_match(&reading->outputs, path, false).selected;
}

static bool hash_one(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    /* A file's times may lag the clock by a tick, which is up to two seconds. */
    const int64_t tick = 2 * CE_SECOND;
    const struct hashing *hashing = user;
    struct ce_hashed_file *file = &hashing->part->files.items[index];
    const struct ce_hashed_file *earlier = ce_map_get(&hashing->earlier, file->path);
    if (!earlier || file->changed != earlier->changed ||
        file->changed >= hashing->reading->earlier_at - tick)
        return ce_sha256_of_file(file->path, &file->digest, err);
    file->digest = earlier->digest;
    return true;
}

static void add_file(struct hashing *hashing, const char *path, const struct ce_stat *stat)
{
    ce_patterns_match(&hashing->patterns, path, false);
    CE_PUSH(hashing->arena, &hashing->part->files,
            (struct ce_hashed_file){
                .name = ce_patterns_stored_name(hashing->arena, &hashing->patterns, path),
                .path = path,
                .changed = stat->changed,
                .executable = stat->mode & 0100});
}

/* Each folder is listed once, which ends a cycle. A link into the outputs leads to no source. */
static bool follow(struct hashing *hashing, const char *folder, struct ce_error *err)
{
    const char *place = ce_resolve_path(hashing->arena, folder);
    struct ce_strings names;
    if (ce_map_add(&hashing->followed, place, place) ||
        ce_path_inside(ce_resolve_path(hashing->arena, ce_path_parent(hashing->arena, folder)),
                       place) ||
        ce_reading_is_output(hashing->reading, place))
        return true;
    if (!ce_os_check_interrupt(err) || !ce_list_folder(hashing->arena, folder, &names, err))
        return false;
    CE_EACH (name, &names) {
        const char *path = ce_path_join(hashing->arena, folder, *name);
        struct ce_stat stat;
        if (!ce_os_stat_target(path, &stat, err) || ce_equal(*name, ".git"))
            continue;
        struct ce_match match = ce_patterns_match(&hashing->patterns, path, stat.type == CE_FOLDER);
        if (stat.type == CE_REGULAR && match.selected)
            add_file(hashing, path, &stat);
        else if (stat.type == CE_FOLDER && match.leads_on && !follow(hashing, path, err))
            return false;
    }
    return true;
}

/* As in hashFiles(), a link to a file counts as that file. */
static bool list_files(struct hashing *hashing, struct ce_error *err)
{
    struct ce_walk walk = {
        .patterns = &hashing->patterns, .keep_root_links = true, .with_folder_links = true};
    struct ce_strings links = {0};
    struct ce_tree tree;
    if (!ce_walk_patterns(hashing->reading->context, &walk, &tree, err))
        return false;
    /* From here on, a pattern counts as matched only when it has selected a file. */
    CE_EACH (pattern, &hashing->patterns)
        pattern->matched = false;
    CE_EACH (node, &tree) {
        struct ce_stat stat = {
            .type = CE_REGULAR, .mode = node->mode, .changed = node->state.changed};
        if (ce_node_is_folder(node))
            continue;
        if (node->target && (!ce_os_stat_target(node->path, &stat, err) || stat.type == CE_ABSENT))
            return ce_fail(err, CE_FAILED, "%s is a link to nothing", node->path);
        if (stat.type == CE_FOLDER)
            CE_PUSH(hashing->arena, &links, node->path);
        else if (stat.type == CE_REGULAR)
            add_file(hashing, node->path, &stat);
    }
    hashing->direct = hashing->part->files.count;
    CE_EACH (link, &links)
        if (!follow(hashing, *link, err))
            return false;
    return hashing->direct || ce_fail(err, CE_FAILED, "no file matches");
}

bool ce_placeholder_hash(const struct ce_reading *reading, const char *globs,
                         struct ce_key_part *part, struct ce_error *err)
{
    struct ce_arena *arena = reading->context->arena;
    struct ce_strings lines = ce_words(arena, ce_os_plain_path(arena, globs), ",");
    struct hashing hashing = {.reading = reading, .arena = arena, .part = part};
    if (reading->earlier)
        CE_EACH (file, &reading->earlier->files)
            ce_map_add(&hashing.earlier, file->path, file);
    bool ok = ce_patterns_parse(arena, NULL, &lines, &hashing.patterns, err) &&
              list_files(&hashing, err) &&
              ce_parallel(reading->context->jobs, part->files.count, hash_one, &hashing, err);
    ce_map_free(&hashing.earlier);
    ce_map_free(&hashing.followed);
    if (!ok)
        return false;
    CE_EACH (pattern, &hashing.patterns)
        if (!pattern->excludes && !pattern->matched)
            part->gap = ce_format(arena, "'%s' in {hash:...} matches no file", pattern->text);
    struct ce_sha256 *hash = ce_sha256_new();
    for (size_t i = 0; i < hashing.direct; i++)
        ce_sha256_add(hash, &part->files.items[i].digest, sizeof(struct ce_digest));
    struct ce_digest digest = ce_sha256_finish(hash);
    ce_sha256_free(hash);
    part->value = ce_copy(arena, ce_digest_hex(&digest).text);
    return true;
}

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

/* CI systems that keep only the project's folder make users put the home and the local cache there.
 */
static bool is_our_own(const struct ce_context *context, const char *path)
{
    struct ce_error ignored;
    const char *local_cache;
    return strstr(path, "/" CE_STAGE_PREFIX) ||
           (context->home && ce_path_inside(path, context->home)) ||
           (ce_cache_folder(context, &local_cache, &ignored) && ce_path_inside(path, local_cache));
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
