#include "client.h"

#include "conda.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/variables.h"
#include "cudaenv/core/text.h"
#include "cudaenv/net/address.h"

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

/* Returns the end of the client's output on one line, with no credentials in its addresses. */
static const char *output_tail(struct ce_arena *arena, const char *output)
{
    struct ce_strings words = ce_words(arena, output, " \t\r\n'\""), last = {0};
    for (size_t i = words.count > 60 ? words.count - 60 : 0; i < words.count; i++) {
        const char *url = strstr(words.items[i], "http");
        CE_PUSH(arena, &last,
                url && ce_address_is_remote(url) ? ce_address_show(arena, url) : words.items[i]);
    }
    return ce_join(arena, &last, " ");
}

bool ce_conda_create(const struct ce_context *context, const char *prefix, const char *packages,
                     const struct ce_strings *more, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings environment = ce_os_environment(arena);
    const char *client = find_client(arena, &environment);
    if (context->offline) {
        ce_error_set(err, CE_UNREACHABLE, "--offline forbids downloading the packages");
        return ce_hint(err, "run the command once without --offline");
    }
    if (!client) {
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

    ce_log(context, CE_STATUS, "Downloading from conda-forge with %s", ce_path_name(client));
    ce_log(context, CE_DETAIL, "%s", ce_join(arena, &arguments, " "));
    struct ce_buf output = {0};
    int status = 0;
    bool ok = ce_os_run(&(struct ce_process){.arguments = &arguments,
                                             .environment = &environment,
                                             .output = &output},
                        &status, err);
    const char *printed = ce_buf_finish(&output, arena);
    if (!ok || status == 0)
        return ok;
    ce_error_set(err, CE_UNREACHABLE, "%s failed with status %d: %s", ce_path_name(client), status,
                 output_tail(arena, printed));
    return ce_hint(err, "check that it reaches conda-forge and that the disk has room");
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

struct search {
    struct ce_arena *arena;
    struct ce_archives *archives;
};

/* Clients differ in how deep below the package folder they keep a download. */
static bool note_package(void *user, const char *path, const char *relative,
                         const struct ce_stat *stat, struct ce_error *err)
{
    (void)err;
    const struct search *search = user;
    CE_EACH (archive, search->archives)
        if (stat->type == CE_REGULAR &&
            ce_equal(ce_path_name(relative), ce_path_name(archive->file)))
            archive->address = ce_copy(search->arena, path);
    return true;
}

bool ce_conda_client_download(const struct ce_context *context, struct ce_archives *archives,
                              const char *scratch, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings more = ce_words(arena, "--download-only --no-deps", " ");
    CE_EACH (archive, archives)
        CE_PUSH(arena, &more, specification(arena, archive->file));
    const char *packages = ce_path_join(arena, scratch, "packages");
    if (!ce_make_folders(packages, err) ||
        !ce_conda_create(context, ce_path_join(arena, scratch, "prefix"), packages, &more, err) ||
        !ce_walk(packages, note_package, &(struct search){arena, archives}, err))
        return false;
    CE_EACH (archive, archives) {
        if (!archive->address) {
            ce_error_set(err, CE_NOT_FOUND, "the conda client did not download %s", archive->file);
            return ce_hint(
                err, "set CUDAENV_CONDA_CHANNEL, so that cudaenv downloads the packages itself");
        }
    }
    return true;
}
