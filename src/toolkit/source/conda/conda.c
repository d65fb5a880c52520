/* Choosing packages from manifests/conda.tsv, and finding out where to download them. */
#include "conda.h"

#include "cudaenv/base/embedded.h"
#include "cudaenv/core/text.h"
#include "cudaenv/net/address.h"
#include "cudaenv/os/os.h"
#include "toolkit/source/companion_version.h"

enum {
    RELEASE,
    COMPONENT,
    VERSION,
    FILE_NAME,
    SIZE,
    SHA256
};

static struct ce_table pins_for(struct ce_arena *arena, const struct ce_platform *platform)
{
    return ce_equal(platform->name, "linux-x86_64") ? ce_embedded_table(arena, "conda.tsv")
                                                    : (struct ce_table){0};
}

static struct ce_versions releases_in(struct ce_arena *arena, const struct ce_table *pins)
{
    struct ce_versions releases = {0};
    struct ce_version release;
    CE_EACH (row, pins)
        if (ce_release_parse(row->items[RELEASE], &release))
            ce_versions_add(arena, &releases, release);
    return releases;
}

static struct ce_versions conda_releases(struct ce_arena *arena, const struct ce_platform *platform)
{
    struct ce_table pins = pins_for(arena, platform);
    return releases_in(arena, &pins);
}

static bool add_pin(struct ce_arena *arena, const char **field,
                    struct ce_release_contents *contents, struct ce_error *err)
{
    struct ce_archive archive = {.source = ce_source_conda.name,
                                 .component = field[COMPONENT],
                                 .version = field[VERSION],
                                 .file = field[FILE_NAME]};
    if (!ce_parse_u64(field[SIZE], &archive.size) ||
        !ce_digest_parse(field[SHA256], &archive.sha256))
        return ce_fail(err, CE_FAILED, "the pin of %s is malformed", archive.file);
    CE_PUSH(arena, &contents->archives, archive);
    return true;
}

/* The rows of a companion name only a major release of CUDA, and come oldest first. */
static bool conda_find_companion(const struct ce_context *context, const char *component,
                                 const char *version, struct ce_release_contents *contents,
                                 struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_table pins = pins_for(arena, contents->platform), fitting = {0};
    struct ce_strings versions = {0};
    const char *major = ce_format(arena, "%u", contents->release.part[0]), *chosen = NULL;
    CE_EACH (row, &pins) {
        if (!ce_equal(row->items[RELEASE], major) || !ce_equal(row->items[COMPONENT], component))
            continue;
        CE_PUSH(arena, &fitting, *row);
        ce_strings_add_once(arena, &versions, row->items[VERSION]);
        chosen = ce_companion_matches(version, row->items[VERSION]) ? row->items[VERSION] : chosen;
    }
    CE_EACH (row, &fitting)
        if (chosen && ce_equal(row->items[VERSION], chosen) &&
            !add_pin(arena, row->items, contents, err))
            return false;
    return chosen || ce_companion_fail_missing(arena, component, version, contents, &versions, err);
}

static bool conda_find_release(const struct ce_context *context, struct ce_version wanted,
                               struct ce_release_contents *contents, struct ce_error *err)
{
    struct ce_table pins = pins_for(context->arena, contents->platform);
    struct ce_versions releases = releases_in(context->arena, &pins);
    if (!pins.count)
        return ce_fail(err, CE_NOT_FOUND, "no packages for %s", contents->platform->name);
    if (!ce_versions_newest(&releases, wanted, &contents->release))
        return ce_fail(err, CE_NOT_FOUND, "no such release");
    CE_EACH (row, &pins)
        if (ce_equal(row->items[RELEASE], ce_version_show(contents->release).text) &&
            !add_pin(context->arena, row->items, contents, err))
            return false;
    return true;
}

/* Tells whether a package is the "-dev" or "-static" part of a library. */
static bool is_part(const struct ce_archive *archive, const char *suffix)
{
    const char *found = strstr(archive->file, suffix);
    return found && (found[strlen(suffix)] == '-' || found[strlen(suffix)] == '_');
}

/* Tells whether conda-forge packs the library's headers apart from the library itself. */
static bool has_dev_package(const struct ce_archive *archive)
{
    return strstr(archive->file, "/lib") || ce_equal(archive->component, "nvrtc");
}

static bool conda_is_needed(const struct ce_archive *archive)
{
    if (is_part(archive, "-static"))
        return archive->subset == CE_SUBSET_ALL && !archive->without_static;
    if (is_part(archive, "-dev"))
        return archive->subset != CE_SUBSET_RUNTIME;
    return archive->subset != CE_SUBSET_HEADERS || !has_dev_package(archive);
}

static bool conda_locate(const struct ce_context *context, struct ce_archives *archives,
                         const char *scratch, struct ce_error *err)
{
    const char *channel = ce_os_variable("CUDAENV_CONDA_CHANNEL");
    if (!channel)
        return !scratch || ce_conda_client_download(context, archives, scratch, err);
    if (!ce_address_parse(context->arena, "CUDAENV_CONDA_CHANNEL", channel, &channel, err))
        return false;
    CE_EACH (archive, archives)
        archive->address = ce_address_join(context->arena, channel, archive->file);
    return true;
}

const struct ce_source ce_source_conda = {
    .name = "conda",
    .companions = "cudnn cutensor cusparselt nccl",
    .releases = conda_releases,
    .find_companion = conda_find_companion,
    .find_release = conda_find_release,
    .is_needed = conda_is_needed,
    .locate = conda_locate,
    .unpack = ce_conda_unpack,
};
