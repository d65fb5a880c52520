/* Which installer to read, and what is in it. */
#include "installer.h"

#include "cudaenv/base/embedded.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/catalog.h"
#include "cudaenv/toolkit/component.h"
#include "toolkit/source/nvidia/redist.h"

enum {
    RELEASE,
    PLATFORM,
    FILE_NAME,
    SHA256
};

/* An installer has no table of contents. A component that it turns out to lack is dropped after
 * unpacking. */
#define IN_EVERY_OLD_ONE                                                                           \
    "nvcc cudart cublas cufft curand cusolver cusparse npp nvjpeg nvrtc nvtx nvml cuobjdump "      \
    "nvdisasm cupti nvprune "                                                                      \
    "profiler_api sanitizer memcheck nvprof nsight_compute nsight_systems nvvp demo_suite "        \
    "documentation"

static bool is_old(struct ce_arena *arena, struct ce_version release)
{
    return ce_version_compare(release, ce_catalog_releases(arena).items[0]) < 0;
}

struct ce_versions ce_installer_releases(struct ce_arena *arena, const struct ce_platform *platform)
{
    struct ce_table table = ce_embedded_table(arena, "installers.tsv");
    struct ce_version first = ce_catalog_releases(arena).items[0], release;
    struct ce_versions releases = {0};
    CE_EACH (row, &table)
        if (ce_equal(row->items[PLATFORM], platform->name) &&
            ce_release_parse(row->items[RELEASE], &release) &&
            ce_version_compare(release, first) < 0)
            ce_versions_add(arena, &releases, release);
    return releases;
}

static struct ce_strings components_of(struct ce_arena *arena,
                                       const struct ce_release_contents *contents)
{
    struct ce_components known = ce_components_load(arena);
    struct ce_strings names = ce_words(arena, IN_EVERY_OLD_ONE, " ");
    CE_PUSH(arena, &names, contents->platform->windows ? "visual_studio_integration" : "gdb");
    if (contents->release.part[1] >= 2)
        CE_PUSH(arena, &names, "cuxxfilt");
    if (contents->release.part[1] >= 3)
        CE_PUSH(arena, &names, "cccl");
    if (contents->release.part[1] >= 4 && !contents->platform->windows)
        CE_PUSH(arena, &names, "cufile");
    CE_EACH (component, &known)
        if (!is_old(arena, contents->release) && component->profile != CE_PROFILE_NEVER &&
            !component->companion)
            ce_strings_add_once(arena, &names, component->name);
    return names;
}

static void add_archives(struct ce_arena *arena, struct ce_archive installer,
                         struct ce_release_contents *contents)
{
    struct ce_strings names = components_of(arena, contents);
    installer.source = ce_source_installer.name;
    installer.version = ce_copy(arena, ce_version_show(contents->release).text);
    CE_EACH (name, &names) {
        installer.component = installer.variant = *name;
        CE_PUSH(arena, &contents->archives, installer);
    }
}

/* Like every file of NVIDIA's, an installer is named relative to the folder of the manifests. */
static const char *file_in(struct ce_arena *arena, const struct ce_strings *row)
{
    return ce_format(arena, "../%s/local_installers/%s", row->items[RELEASE],
                     row->items[FILE_NAME]);
}

bool ce_installer_add_archives(const struct ce_context *context,
                               struct ce_release_contents *contents, struct ce_error *err)
{
    struct ce_table table = ce_embedded_table(context->arena, "installers.tsv");
    CE_EACH (row, &table) {
        struct ce_archive installer = {0};
        if (!ce_equal(row->items[PLATFORM], contents->platform->name) ||
            !ce_equal(row->items[RELEASE], ce_version_show(contents->release).text) ||
            !ce_digest_parse(row->items[SHA256], &installer.sha256))
            continue;
        installer.file = file_in(context->arena, row);
        installer.sha256 =
            contents->installer.sha256 ? *contents->installer.sha256 : installer.sha256;
        add_archives(context->arena, installer, contents);
        return true;
    }
    return ce_fail(err, CE_NOT_FOUND, "no such release");
}

/* For an installer that the catalog lacks, only the user or the file's name tells the release. */
static bool describe_unknown(struct ce_arena *arena, struct ce_version wanted,
                             const struct ce_archive *installer,
                             struct ce_release_contents *contents, struct ce_error *err)
{
    struct ce_strings words = ce_words(arena, ce_path_name(installer->address), "_");
    struct ce_payload payload;
    if (!contents->installer.sha256) {
        ce_error_set(err, CE_INTEGRITY, "%s is no installer that cudaenv knows: its SHA-256 is %s",
                     installer->address, ce_digest_hex(&installer->sha256).text);
        return ce_hint(err, "if it is whole and from NVIDIA, give its digest with --sha256");
    }
    if (wanted.count == 3)
        contents->release = wanted;
    else if (words.count < 2 || !ce_release_parse(words.items[1], &contents->release))
        return ce_fail(
            err, CE_USAGE,
            "the installer's name does not tell its release; give it whole, as in 12.2.2");
    if (strstr(ce_path_name(installer->address), "_linux_sbsa."))
        return ce_platform_find("linux-sbsa", &contents->platform, err);
    return ce_payload_of(installer->address, &payload, err) &&
           (!payload.windows || ce_platform_find("windows-x86_64", &contents->platform, err)) &&
           (payload.windows || !contents->platform->windows ||
            ce_platform_find("linux-x86_64", &contents->platform, err));
}

static bool identify_file(const struct ce_context *context, struct ce_version wanted,
                          struct ce_release_contents *contents, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_table table = ce_embedded_table(arena, "installers.tsv");
    const struct ce_platform *platform = contents->platform;
    const struct ce_strings *known = NULL;
    struct ce_archive installer = {.file = "installer", .address = contents->installer.file};
    ce_log(context, CE_STATUS, "Checking %s", installer.address);
    if (!ce_sha256_of_file(installer.address, &installer.sha256, err))
        return err->kind != CE_INTERRUPTED &&
               ce_fail(err, CE_FAILED, "%s", ce_copy(arena, err->message));
    if (contents->installer.sha256 &&
        !ce_digest_equal(contents->installer.sha256, &installer.sha256))
        return ce_fail(err, CE_INTEGRITY, "%s has the SHA-256 %s, not the one given",
                       installer.address, ce_digest_hex(&installer.sha256).text);
    CE_EACH (row, &table)
        known = ce_equal(row->items[SHA256], ce_digest_hex(&installer.sha256).text) ? row : known;
    if (!(known ? ce_release_parse(known->items[RELEASE], &contents->release) &&
                      ce_platform_find(known->items[PLATFORM], &contents->platform, err)
                : describe_unknown(arena, wanted, &installer, contents, err)))
        return false;
    if (!ce_version_matches(wanted, contents->release))
        return ce_fail(err, CE_FAILED, "%s holds CUDA %s", installer.address,
                       ce_version_show(contents->release).text);
    if (contents->platform != platform)
        return ce_fail(err, CE_FAILED, "%s is for %s", installer.address,
                       contents->platform->name) ||
               ce_hint(err, "add '--platform %s'", contents->platform->name);
    installer.file = known ? file_in(arena, known) : installer.file;
    contents->source = known && is_old(arena, contents->release) ? CE_NVIDIA : contents->source;
    add_archives(arena, installer, contents);
    return true;
}

static bool installer_locate(const struct ce_context *context, struct ce_archives *archives,
                             const char *scratch, struct ce_error *err)
{
    CE_EACH (archive, archives) {
        struct ce_archives one = {.items = archive, .count = 1};
        /* An installer that the catalog lacks has no folder in its file, and no address. */
        if (!archive->address && strchr(archive->file, '/') &&
            !ce_redist_locate(context, &one, scratch, err))
            return false;
    }
    return true;
}

const struct ce_source ce_source_installer = {
    .name = "installer",
    .mirror_folder = CE_REDIST_FOLDER,
    .find_release = identify_file,
    .locate = installer_locate,
    .fill = ce_installer_fill,
};
