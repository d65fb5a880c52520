#include "cudaenv/toolkit/version_file.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/user_file.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/home.h"
#include "cudaenv/toolkit/toolkit.h"

#define VERSION_FILE_LIMIT (64 * CE_KIB)

/* Sets `at` to the index of the line that holds the version, and fails unless exactly one does. */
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
    if (found == 1)
        return true;
    ce_error_set(err, CE_FAILED, "%s holds %s", path,
                 found ? "more than one version" : "no version");
    return ce_hint(err, "it should have one line, such as 12.2");
}

bool ce_version_file_read(struct ce_arena *arena, const char *path, struct ce_version *version,
                          struct ce_error *err)
{
    struct ce_strings lines;
    size_t at = 0;
    if (!read_lines(arena, path, &lines, &at, err))
        return false;
    if (ce_version_parse(ce_user_line_content(arena, lines.items[at]), version, err))
        return true;
    err->kind = CE_FAILED;
    return ce_wrap(err, "%s, line %zu", path, at + 1);
}

bool ce_version_file_write(struct ce_arena *arena, const char *path, struct ce_version version,
                           struct ce_error *err)
{
    struct ce_strings lines;
    size_t at = 0;
    if (!read_lines(arena, path, &lines, &at, err))
        lines = ce_split(arena, "\n", '\n');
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

bool ce_default_set_if_none(const struct ce_context *context, struct ce_version release,
                            struct ce_error *err)
{
    const char *path = ce_default_path(context);
    return ce_type_of(path) != CE_ABSENT ||
           ce_version_file_write(context->arena, path, release, err);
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
