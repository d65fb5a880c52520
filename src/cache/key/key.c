#include "cudaenv/cache/key.h"

#include "cache/tree/walk.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/parallel.h"
#include "cudaenv/base/variables.h"
#include "cudaenv/cache/cache.h"
#include "cudaenv/core/text.h"

struct hashing {
    struct ce_strings paths;
    struct ce_digest *digests;
};

static bool hash_one(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct hashing *hashing = user;
    return ce_sha256_of_file(hashing->paths.items[index], &hashing->digests[index], err);
}

/* As GitHub's hashFiles(): a link to a file counts as that file, and one to a folder not at all. */
static bool files_to_hash(const struct ce_context *context, const char *globs,
                          struct ce_strings *paths, struct ce_error *err)
{
    struct ce_strings lines =
        ce_words(context->arena, ce_os_plain_path(context->arena, globs), ",");
    struct ce_patterns patterns;
    struct ce_tree tree;
    if (!ce_patterns_parse(context->arena, NULL, &lines, &patterns, err) ||
        !ce_walk_patterns(
            context, &(struct ce_walk){.patterns = &patterns, .keep_root_links = true}, &tree, err))
        return false;
    CE_EACH (node, &tree) {
        enum ce_file_type type = node->kind == CE_NODE_SYMLINK ? ce_type_of(node->path)
                                 : node->kind == CE_NODE_FILE  ? CE_REGULAR
                                                               : CE_FOLDER;
        if (type == CE_ABSENT)
            return ce_fail(err, CE_FAILED, "%s is a link to nothing", node->path);
        if (type == CE_REGULAR)
            CE_PUSH(context->arena, paths, node->path);
    }
    return paths->count || ce_fail(err, CE_FAILED, "no file matches");
}

static bool hash_files(const struct ce_context *context, const char *globs, const char **value,
                       struct ce_error *err)
{
    struct hashing hashing = {0};
    if (!files_to_hash(context, globs, &hashing.paths, err))
        return false;
    hashing.digests = CE_NEW(context->arena, struct ce_digest, hashing.paths.count);
    if (!ce_parallel(context->jobs, hashing.paths.count, hash_one, &hashing, err))
        return false;
    struct ce_digest digest = ce_sha256_of(hashing.digests, hashing.paths.count * sizeof digest);
    *value = ce_copy(context->arena, ce_digest_hex(&digest).text);
    return true;
}

static bool git_commit(const struct ce_context *context, const char *folder, const char **value,
                       struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings environment = ce_os_environment(arena),
                      arguments = ce_words(arena, "git -C DIR rev-parse --verify HEAD", " ");
    struct ce_buf output = {0};
    int status = 0;
    arguments.items[2] = folder;
    if (!(arguments.items[0] = ce_find_program(arena, &environment, "git")))
        return ce_fail(err, CE_FAILED, "there is no git on PATH");
    bool ran = ce_os_run(
        &(struct ce_process){.arguments = &arguments, .output = &output, .timeout_seconds = 60},
        &status, err);
    struct ce_strings lines = ce_words(arena, ce_buf_finish(&output, arena), "\r\n");
    if (!ran || status || !lines.count)
        return ran &&
               ce_fail(err, CE_FAILED, "git says: %s", lines.count ? lines.items[0] : "nothing");
    *value = lines.items[lines.count - 1];
    return true;
}

static bool look_up(const struct ce_context *context, const char *name, ce_key_fact *fact,
                    const char **value, struct ce_error *err)
{
    struct ce_strings platform = ce_split(
        context->arena, ce_replace(context->arena, ce_os_platform(), "sbsa", "aarch64"), '-');
    const char *argument;
    if (ce_equal(name, "os") || ce_equal(name, "arch")) {
        *value = platform.items[ce_equal(name, "arch")];
        return true;
    }
    if (ce_equal(name, "cuda") || ce_equal(name, "cc") || ce_equal(name, "gpu"))
        return fact(context, name, value, err);
    if ((argument = ce_after(name, "env:")) && *argument)
        return (*value = ce_os_variable(argument)) ||
               ce_fail(err, CE_FAILED, "%s is not set", argument);
    if ((argument = ce_after(name, "git:")) && *argument)
        return git_commit(context, argument, value, err);
    if ((argument = ce_after(name, "hash:")) && *argument)
        return hash_files(context, argument, value, err);
    ce_error_set(err, CE_USAGE, "no such placeholder");
    return ce_hint(err, "there are {os}, {arch}, {cuda}, {cc}, {gpu}, {env:NAME}, {git:DIR} and "
                        "{hash:GLOB}; {{ and }} are braces");
}

static bool expand(const struct ce_context *context, const char *at, ce_key_fact *fact,
                   struct ce_buf *key, struct ce_error *err)
{
    while (*at) {
        if (*at != '{' || at[1] == '{') {
            ce_buf_add_char(key, *at);
            at += 1 + (strchr("{}", *at) && at[1] == *at);
            continue;
        }
        const char *end = strchr(at, '}'), *value;
        if (!end)
            return ce_fail(err, CE_USAGE, "the key has a '{' without a '}'");
        const char *name = ce_copy_bytes(context->arena, at + 1, (size_t)(end - at - 1));
        if (!look_up(context, name, fact, &value, err))
            return ce_wrap(err, "{%s}", name);
        ce_buf_add(key, value);
        at = end + 1;
    }
    return true;
}

bool ce_key_expand(const struct ce_context *context, const char *pattern, ce_key_fact *fact,
                   const char **key, struct ce_error *err)
{
    struct ce_buf text = {0};
    bool ok = expand(context, pattern, fact, &text, err);
    *key = ce_buf_finish(&text, context->arena);
    return ok && (ce_entry_key_is_valid(*key) ||
                  ce_fail(err, CE_USAGE, "a key must have 1 to %d bytes, and no control characters",
                          CE_KEY_LIMIT));
}
