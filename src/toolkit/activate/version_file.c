#include "cudaenv/toolkit/version_file.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/user_text.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/home.h"
#include "cudaenv/toolkit/toolkit.h"

#define VERSION_FILE_LIMIT (64 * CE_KIB)
#define FORM_HINT "it should have one line, such as 12.2"

/* Sets `at` to the index of the line that holds the version, and fails if several do. A file that
 * has none gains an empty line for it. */
static bool read_lines(struct ce_arena *arena, const char *path, struct ce_strings *lines,
                       size_t *at, struct ce_error *err)
{
    size_t found = 0;
    if (!ce_user_file_read(arena, path, VERSION_FILE_LIMIT, lines, err))
        return false;
    for (size_t i = 0; i < lines->count; i++) {
        if (*ce_user_line_content(arena, lines->items[i])) {
            *at = i;
            found++;
        }
    }
    if (!found) {
        *at = lines->count - !*lines->items[lines->count - 1];
        while (lines->count < *at + 2)
            CE_PUSH(arena, lines, "");
    }
    return found < 2 || ce_fail(err, CE_FAILED, "%s holds more than one version", path) ||
           ce_hint(err, FORM_HINT);
}

bool ce_version_file_read(struct ce_arena *arena, const char *path, struct ce_version *version,
                          struct ce_error *err)
{
    struct ce_strings lines;
    size_t at = 0;
    if (!read_lines(arena, path, &lines, &at, err))
        return false;
    const char *content = ce_user_line_content(arena, lines.items[at]);
    if (!*content)
        return ce_fail(err, CE_FAILED, "%s holds no version", path) || ce_hint(err, FORM_HINT);
    if (ce_version_parse(content, version, err))
        return true;
    err->kind = CE_FAILED;
    return ce_wrap(err, "%s, line %zu", path, at + 1);
}

bool ce_version_file_write(struct ce_arena *arena, const char *path, struct ce_version version,
                           struct ce_error *err)
{
    struct ce_strings lines = ce_split(arena, "\n", '\n');
    size_t at = 0;
    if (ce_type_of(path) != CE_ABSENT && !read_lines(arena, path, &lines, &at, err))
        return ce_hint(err, "correct the file or delete it, and run the command again");
    const char *comment = strchr(lines.items[at], '#');
    lines.items[at] = ce_format(arena, "%s%s%s", ce_version_show(version).text, comment ? " " : "",
                                comment ? comment : "");
    const char *text = ce_join(arena, &lines, "\n");
    return ce_replace_file(path, text, strlen(text), err);
}

const char *ce_default_path(const struct ce_context *context)
{
    return ce_home_path(context, CE_DEFAULT_FILE);
}

/* A power cut can leave the file empty. */
static bool has_default(const char *path)
{
    struct ce_stat stat;
    struct ce_error ignored;
    return !ce_os_stat_target(path, &stat, &ignored) || stat.type == CE_FOLDER || stat.size;
}

bool ce_default_set(const struct ce_context *context, struct ce_version version,
                    struct ce_error *err)
{
    const char *path = ce_default_path(context);
    struct ce_version old;
    if (has_default(path) && !ce_version_file_read(context->arena, path, &old, err))
        return ce_hint(err, "cudaenv keeps its default under that name; move the file elsewhere");
    return ce_make_parents(path, err) && ce_version_file_write(context->arena, path, version, err);
}

bool ce_default_set_if_none(const struct ce_context *context, struct ce_version release,
                            struct ce_error *err)
{
    return has_default(ce_default_path(context)) || ce_default_set(context, release, err);
}

bool ce_default_drop_if_stale(const struct ce_context *context, struct ce_error *err)
{
    const char *path = ce_default_path(context);
    struct ce_version version, release;
    if (!ce_version_file_read(context->arena, path, &version, err) ||
        ce_toolkit_match(context, ce_platform_native(), version, &release, err))
        return true;
    ce_log(context, CE_STATUS, "That was the default; 'cudaenv default VERSION' sets another");
    return ce_os_remove_file(path, err);
}
