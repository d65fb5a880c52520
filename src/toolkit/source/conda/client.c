#include "client.h"

#include "conda.h"
#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "toolkit/source/client.h"

/* A client set up as a shell function is not on PATH, but exports where it is. */
static const char *find_client(struct ce_arena *arena, const struct ce_strings *environment)
{
    const char *names[] = {"micromamba", "mamba", ce_os_variable("MAMBA_EXE"), "conda",
                           ce_os_variable("CONDA_EXE")};
    const char *found = NULL;
    for (size_t i = 0; i < CE_COUNT(names) && !found; i++)
        found = names[i] ? ce_find_program(arena, environment, names[i]) : NULL;
    return found;
}

bool ce_conda_create(const struct ce_context *context, const char *prefix, const char *packages,
                     const struct ce_strings *more, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings environment = ce_os_environment(arena);
    const char *client = find_client(arena, &environment);
    if (!client && !context->offline) {
        ce_error_set(err, CE_UNREACHABLE, "there is no micromamba, mamba or conda on PATH");
        return ce_hint(
            err, "install one of them, or set CUDAENV_CONDA_CHANNEL to a copy of conda-forge");
    }
    ce_variables_set(arena, &environment, "CONDA_PKGS_DIRS", packages);
    const char *fixed[] = {client,      "create",     "--yes",
                           "--prefix",  prefix,       "--override-channels",
                           "--channel", "conda-forge"};
    struct ce_strings arguments = {0};
    for (size_t i = 0; i < CE_COUNT(fixed); i++)
        CE_PUSH(arena, &arguments, fixed[i]);
    CE_EACH (argument, more)
        CE_PUSH(arena, &arguments, *argument);
    return ce_client_run(context, &arguments, &environment, "conda-forge", err);
}

/* "linux-64/cuda-cudart-12.2.140-h0_0.conda" becomes "cuda-cudart==12.2.140=h0_0". */
static const char *specification(struct ce_arena *arena, const char *file)
{
    struct ce_strings parts =
        ce_split(arena, ce_replace(arena, ce_path_name(file), ".conda", ""), '-');
    if (parts.count < 3)
        return file;
    parts.count -= 2;
    return ce_format(arena, "%s==%s=%s", ce_join(arena, &parts, "-"), parts.items[parts.count],
                     parts.items[parts.count + 1]);
}

/* The packages of a host compiler all have its major version alone, and belong together. */
static bool is_borrowed(struct ce_arena *arena, const struct ce_archive *archive)
{
    return strchr(archive->version, '.') &&
           !strstr(archive->file, ce_format(arena, "-%s-", archive->version));
}

static bool download(const struct ce_context *context, const struct ce_strings *files,
                     const char *scratch, const char *packages, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings more = ce_words(arena, "--download-only --no-deps", " ");
    const char *prefix = ce_path_join(arena, scratch, "prefix");
    CE_EACH (file, files)
        CE_PUSH(arena, &more, specification(arena, *file));
    return !files->count ||
           (ce_remove_tree(prefix, err) && ce_conda_create(context, prefix, packages, &more, err));
}

/* A client solves even with --no-deps, and a package that the catalog takes from another release
 * conflicts with the rest. So each of those is asked for alone. */
bool ce_conda_client_download(const struct ce_context *context, struct ce_archives *archives,
                              const char *scratch, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *packages = ce_path_join(arena, scratch, "packages");
    struct ce_strings together = {0};
    if (!ce_make_folders(packages, err))
        return false;
    CE_EACH (archive, archives) {
        struct ce_strings alone = {0};
        struct ce_strings *batch = is_borrowed(arena, archive) ? &alone : &together;
        CE_PUSH(arena, batch, archive->file);
        if (!download(context, &alone, scratch, packages, err))
            return false;
    }
    return download(context, &together, scratch, packages, err) &&
           ce_client_find_downloads(arena, packages, "CUDAENV_CONDA_CHANNEL", archives, err);
}
