#include "cudaenv/base/environment.h"

#include "cudaenv/base/crypto.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

static const char *value_of(const char *variable, const char *name)
{
    size_t size = strlen(name);
    bool same = (ce_os_traits.windows_names ? strncasecmp : strncmp)(variable, name, size) == 0;
    return same && variable[size] == '=' ? variable + size + 1 : NULL;
}

const char *ce_variables_get(const struct ce_strings *variables, const char *name)
{
    CE_EACH (variable, variables)
        if (value_of(*variable, name))
            return value_of(*variable, name);
    return NULL;
}

void ce_variables_set(struct ce_arena *arena, struct ce_strings *variables, const char *name,
                      const char *value)
{
    size_t kept = 0;
    CE_EACH (variable, variables)
        if (!value_of(*variable, name))
            variables->items[kept++] = *variable;
    variables->count = kept;
    if (value)
        CE_PUSH(arena, variables, ce_format(arena, "%s=%s", name, value));
}

struct ce_strings ce_variables_copy(struct ce_arena *arena, const struct ce_strings *variables)
{
    struct ce_strings copy = {0};
    CE_EACH (variable, variables)
        CE_PUSH(arena, &copy, *variable);
    return copy;
}

struct ce_strings ce_variables_path(struct ce_arena *arena, const struct ce_strings *variables)
{
    const char *path = ce_variables_get(variables, "PATH");
    struct ce_strings folders = {0};
    if (path)
        folders = ce_split(arena, path, ce_os_list_separator);
    CE_EACH (folder, &folders)
        *folder = !**folder ? "."
                  : ce_os_traits.windows_names
                      ? ce_os_plain_path(arena, ce_replace(arena, *folder, "\"", ""))
                      : *folder;
    return folders;
}

const char *ce_find_program(struct ce_arena *arena, const struct ce_strings *variables,
                            const char *name)
{
    name = ce_os_plain_path(arena, name);
    if (strchr(name, '/'))
        return ce_os_executable(arena, name);
    struct ce_strings folders = ce_variables_path(arena, variables);
    CE_EACH (folder, &folders) {
        const char *path = ce_os_executable(arena, ce_path_join(arena, *folder, name));
        if (path)
            return path;
    }
    return NULL;
}

bool ce_number_setting(const char *name, uint64_t least, uint64_t most, uint64_t *value,
                       struct ce_error *err)
{
    const char *text = ce_os_variable(name);
    if (!text || (ce_parse_u64(text, value) && *value >= least && *value <= most))
        return true;
    return ce_fail(err, CE_USAGE, "%s must be a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                   name, least, most, text);
}

bool ce_run_for_text(struct ce_arena *arena, struct ce_process process, const char **text,
                     int *status, struct ce_error *err)
{
    struct ce_buf output = {0};
    process.output = &output;
    *status = 0;
    bool ran = ce_os_run(&process, status, err);
    *text = ce_buf_finish(&output, arena);
    return ran;
}

static const char *resolved(struct ce_arena *arena, const char *path)
{
    struct ce_error ignored;
    const char *real;
    return ce_os_real_path(arena, path, &real, &ignored) ? real : path;
}

const char *ce_launched_nvcc(struct ce_arena *arena, const char *bin)
{
    const char *link = ce_path_join(arena, bin, "../" CE_LAUNCHER_LINK), *nvcc;
    struct ce_error ignored;
    return ce_os_read_link(arena, link, &nvcc, &ignored) ? nvcc : NULL;
}

const char *ce_nvcc_behind(struct ce_arena *arena, const char *path)
{
    const char *real = resolved(arena, path), *nvcc = NULL;
    if (ce_equal(ce_path_name(real), "nvcc"))
        nvcc = ce_launched_nvcc(arena, ce_path_parent(arena, real));
    return nvcc ? nvcc : path;
}

bool ce_is_compiler_cache(struct ce_arena *arena, const char *path)
{
    const char *name = ce_os_fold_name(arena, ce_path_name(resolved(arena, path)));
    return ce_after(name, "cudaenv") || ce_after(name, "ccache") || ce_after(name, "sccache");
}

const char *ce_nvcc_on_path(struct ce_arena *arena, const struct ce_strings *environment)
{
    struct ce_strings folders = ce_variables_path(arena, environment);
    CE_EACH (folder, &folders) {
        const char *nvcc = ce_os_executable(arena, ce_path_join(arena, *folder, "nvcc"));
        if (nvcc && !ce_is_compiler_cache(arena, nvcc))
            return ce_nvcc_behind(arena, nvcc);
    }
    return NULL;
}

void ce_github_assign(struct ce_buf *text, const char *name, const char *value)
{
    if (!strpbrk(value, "\r\n")) {
        ce_buf_format(text, "%s=%s\n", name, value);
        return;
    }
    /* The value must not contain its delimiter, and no text contains its own digest. */
    struct ce_digest digest = ce_sha256_of(value, strlen(value));
    struct ce_digest_text delimiter = ce_digest_hex(&digest);
    ce_buf_format(text, "%s<<%s\n%s\n%s\n", name, delimiter.text, value, delimiter.text);
}

bool ce_github_append(const char *variable, const struct ce_buf *text, struct ce_error *err)
{
    const char *path = ce_os_variable(variable);
    if (path)
        return ce_os_output(path, true, text->data, text->size, err);
    ce_error_set(err, CE_NOT_FOUND, "%s is not set", variable);
    return ce_hint(err, "this works only in a step of GitHub Actions");
}
