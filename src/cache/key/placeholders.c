#include "placeholders.h"

#include "cache/tree/walk.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/parallel.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/variables.h"
#include "cudaenv/core/text.h"

static bool hash_one(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct ce_hashed_file *file = &((struct ce_key_part *)user)->files.items[index];
    return ce_sha256_of_file(file->name, &file->digest, err);
}

/* As in hashFiles(), a link to a file counts as that file, and a link to a folder not at all. */
static bool list_files(const struct ce_context *context, const struct ce_patterns *patterns,
                       struct ce_key_part *part, struct ce_error *err)
{
    struct ce_walk walk = {.patterns = patterns, .keep_root_links = true};
    struct ce_tree tree;
    if (!ce_walk_patterns(context, &walk, &tree, err))
        return false;
    /* From here on, a pattern counts as matched only when it has selected a file. */
    CE_EACH (pattern, patterns)
        pattern->matched = false;
    CE_EACH (node, &tree) {
        if (ce_node_is_folder(node))
            continue;
        const char *inside = ce_path_inside(node->path, patterns->current);
        const char *name = inside ? inside : node->path;
        enum ce_file_type type = node->target ? ce_type_of(node->path) : CE_REGULAR;
        if (type == CE_ABSENT)
            return ce_fail(err, CE_FAILED, "%s is a link to nothing", node->path);
        if (type == CE_FOLDER && !ce_patterns_hold_link(patterns, node->path, node->target))
            ce_log(context, CE_NOTICE,
                   "{%s} does not follow the link %s, so the key ignores the files behind it",
                   part->placeholder, name);
        if (type != CE_REGULAR)
            continue;
        ce_patterns_match(patterns, node->path, false);
        CE_PUSH(context->arena, &part->files, (struct ce_hashed_file){.name = name});
    }
    return part->files.count || ce_fail(err, CE_FAILED, "no file matches");
}

bool ce_placeholder_hash(const struct ce_context *context, const char *globs,
                         struct ce_key_part *part, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings lines = ce_words(arena, ce_os_plain_path(arena, globs), ",");
    struct ce_patterns patterns;
    if (!ce_patterns_parse(arena, NULL, &lines, &patterns, err) ||
        !list_files(context, &patterns, part, err) ||
        !ce_parallel(context->jobs, part->files.count, hash_one, part, err))
        return false;
    CE_EACH (pattern, &patterns)
        if (!pattern->excludes && !pattern->matched)
            ce_log(context, CE_NOTICE,
                   "{hash:...}: '%s' matches no file, so it adds nothing to the key",
                   pattern->text);
    struct ce_sha256 *hash = ce_sha256_new();
    CE_EACH (file, &part->files)
        ce_sha256_add(hash, &file->digest, sizeof file->digest);
    struct ce_digest digest = ce_sha256_finish(hash);
    ce_sha256_free(hash);
    part->value = ce_copy(arena, ce_digest_hex(&digest).text);
    return true;
}

/* Gives the lines that git prints on stdout. `words` are its arguments, with spaces between. */
static bool ask_git(struct ce_arena *arena, const char *folder, const char *words,
                    struct ce_strings *lines, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(arena);
    struct ce_strings arguments =
        ce_words(arena, ce_format(arena, "git -C FOLDER --no-optional-locks %s", words), " ");
    struct ce_buf output = {0}, errors = {0};
    struct ce_process git = {
        .arguments = &arguments, .output = &output, .errors = &errors, .timeout_seconds = 60};
    int status = 0;
    arguments.items[0] = ce_find_program(arena, &environment, "git");
    arguments.items[2] = folder;
    if (!arguments.items[0])
        return ce_fail(err, CE_FAILED, "there is no git on PATH");
    bool ran = ce_os_run(&git, &status, err);
    struct ce_strings complaints = ce_words(arena, ce_buf_finish(&errors, arena), "\r\n");
    *lines = ce_words(arena, ce_buf_finish(&output, arena), "\r\n");
    if (!ran || status == 0)
        return ran;
    return ce_fail(err, CE_FAILED, "git says: %s",
                   complaints.count ? complaints.items[0] : "nothing");
}

/* git answers for the repository above a folder that it does not track, and a commit says nothing
 * of later edits. The key is usable in both cases, so a failure to find out is no error. */
static void warn_of_unseen_files(const struct ce_context *context, const char *folder)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings lines;
    struct ce_error ignored;
    if (ce_type_of(ce_path_join(arena, folder, ".git")) == CE_ABSENT &&
        ask_git(arena, folder, "ls-tree --name-only HEAD", &lines, &ignored) && !lines.count)
        ce_log(context, CE_NOTICE,
               "{git:%s} is the commit of a repository above that folder, which has no files there",
               folder);
    else if (ask_git(arena, folder, "status --porcelain --untracked-files=no -- .", &lines,
                     &ignored) &&
             lines.count && strlen(lines.items[0]) > 3)
        ce_log(context, CE_NOTICE,
               "{git:%s} does not cover uncommitted changes, as in %s; {hash:GLOB} would", folder,
               lines.items[0] + 3);
}

bool ce_placeholder_git(const struct ce_context *context, const char *folder,
                        struct ce_key_part *part, struct ce_error *err)
{
    struct ce_strings lines;
    if (!ask_git(context->arena, folder, "rev-parse --verify HEAD", &lines, err))
        return false;
    if (!lines.count)
        return ce_fail(err, CE_FAILED, "git names no commit");
    part->value = lines.items[0];
    warn_of_unseen_files(context, folder);
    return true;
}
