#include "cudaenv/toolkit/choice.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/user_file.h"
#include "cudaenv/base/variables.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/home.h"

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
    return ce_home_path(context, "default");
}

bool ce_choose(const struct ce_context *context, const char *argument,
               const struct ce_strings *environment, struct ce_choice *choice, struct ce_error *err)
{
    *choice = (struct ce_choice){.by = CE_BY_ARGUMENT};
    if (argument)
        return ce_version_parse(argument, &choice->version, err);

    const char *variable = ce_variables_get(environment, "CUDAENV_VERSION");
    if (variable && *variable) {
        *choice = (struct ce_choice){.by = CE_BY_VARIABLE, .origin = "CUDAENV_VERSION"};
        return ce_version_parse(variable, &choice->version, err) || ce_wrap(err, "CUDAENV_VERSION");
    }
    if (!ce_find_upwards(context->arena, CE_PIN_FILE, &choice->origin, err))
        return false;
    choice->by = choice->origin ? CE_BY_PIN : CE_BY_DEFAULT;
    if (!choice->origin)
        choice->origin = ce_default_path(context);
    if (ce_type_of(choice->origin) != CE_ABSENT)
        return ce_version_file_read(context->arena, choice->origin, &choice->version, err);
    ce_error_set(err, CE_NOT_FOUND, "no CUDA version is chosen");
    return ce_hint(err, "name one, as in 'cudaenv install 12.2'; 'cudaenv pin' and 'cudaenv "
                        "default' choose one for good");
}

bool ce_choice_open(const struct ce_context *context, const struct ce_choice *choice,
                    const struct ce_platform *platform, struct ce_toolkit *toolkit,
                    struct ce_error *err)
{
    return ce_toolkit_open(context, platform, choice->version, toolkit, err) ||
           (choice->origin && ce_wrap(err, "%s", choice->origin));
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
