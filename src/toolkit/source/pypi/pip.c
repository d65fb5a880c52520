/* Downloading wheels by name with the machine's pip, or with the pip that its uv provides. */
#include "wheel.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "toolkit/source/client.h"

static bool has_pip(const char *python)
{
    const char *words[] = {python, "-c", "import pip"};
    struct ce_strings arguments = {.items = words, .count = CE_COUNT(words)};
    struct ce_buf output = {0};
    struct ce_error ignored;
    int status;
    bool ran = ce_os_run(&(struct ce_process){.arguments = &arguments, .output = &output}, &status,
                         &ignored);
    ce_buf_free(&output);
    return ran && status == 0;
}

/* uv has no command that keeps a wheel, so it runs pip, which is told of uv's index. */
static struct ce_strings pip_through_uv(struct ce_arena *arena, const char *uv,
                                        struct ce_strings *environment)
{
    const char *index = ce_os_variable("UV_DEFAULT_INDEX");
    struct ce_strings command = ce_words(arena, "uv tool run pip", " ");
    command.items[0] = uv;
    index = index ? index : ce_os_variable("UV_INDEX_URL");
    if (index && !ce_os_variable("PIP_INDEX_URL"))
        ce_variables_set(arena, environment, "PIP_INDEX_URL", index);
    return command;
}

/* Returns the words that start pip, or none. */
static struct ce_strings find_pip(struct ce_arena *arena, struct ce_strings *environment)
{
    static const char *const commands[] = {"pip", "pip3", "python3 -m pip", "python -m pip",
                                           "py -m pip"};
    for (size_t i = 0; i < CE_COUNT(commands); i++) {
        struct ce_strings command = ce_words(arena, commands[i], " ");
        command.items[0] = ce_find_program(arena, environment, command.items[0]);
        if (command.items[0] && (command.count == 1 || has_pip(command.items[0])))
            return command;
    }
    const char *uv = ce_find_program(arena, environment, "uv");
    return uv ? pip_through_uv(arena, uv, environment) : (struct ce_strings){0};
}

bool ce_wheels_download_with_client(const struct ce_context *context, struct ce_archives *archives,
                                    const char *scratch, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings environment = ce_os_environment(arena);
    struct ce_strings arguments = find_pip(arena, &environment);
    if (!arguments.count && !context->offline) {
        ce_error_set(err, CE_UNREACHABLE, "there is no pip or uv on PATH");
        return ce_hint(err, "install one of them, or set CUDAENV_PYPI_INDEX to a package index");
    }
    /* pip's cache would keep a second copy of what the store has. */
    struct ce_strings options =
        ce_words(arena,
                 "download --no-deps --only-binary=:all: --no-cache-dir --no-input "
                 "--disable-pip-version-check --progress-bar=off --dest",
                 " ");
    CE_EACH (option, &options)
        CE_PUSH(arena, &arguments, *option);
    CE_PUSH(arena, &arguments, ce_os_native_path(arena, scratch));
    CE_EACH (archive, archives) {
        struct ce_wheel_name name;
        if (!ce_wheel_name_parse(arena, archive->file, &name, err))
            return false;
        ce_strings_add_once(arena, &arguments, ce_format(arena, "--platform=%s", name.platform));
        CE_PUSH(arena, &arguments, ce_format(arena, "%s==%s", name.project, name.version));
    }
    return ce_make_folders(scratch, err) &&
           ce_client_run(context, &arguments, &environment, "PyPI", err) &&
           ce_client_find_downloads(arena, scratch, "CUDAENV_PYPI_INDEX", archives, err);
}
