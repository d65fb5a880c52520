#include "installer.h"

#include "cudaenv/core/text.h"
#include "redist.h"
#include "source.h"
#include "toolkit/catalog/catalog.h"
#include "unpack.h"

#include <libdeflate.h>

/* Finding the archive inside an installer by its signature. */

#define STUB_LIMIT (32 * CE_MIB)
#define HEADER_OF_7Z 32

static bool starts(const unsigned char *at, size_t left, size_t offset, const char *magic,
                   size_t size)
{
    return left >= offset + size && memcmp(at + offset, magic, size) == 0;
}

/* The stub, which is 7-Zip's own extractor, has the signature too, but no checksum that fits it. */
static bool is_7z(const unsigned char *at, size_t left)
{
    if (left < HEADER_OF_7Z || !starts(at, left, 0, "7z\xBC\xAF\x27\x1C", 6))
        return false;
    return libdeflate_crc32(0, at + 12, HEADER_OF_7Z - 12) ==
           (at[8] | (uint32_t)at[9] << 8 | (uint32_t)at[10] << 16 | (uint32_t)at[11] << 24);
}

/* Knows gzip, bzip2, xz, zstd and plain tar. A plain tar pads its first name with zeroes, which
 * tells it from a script that mentions "ustar". */
static bool is_tar(const unsigned char *at, size_t left)
{
    return starts(at, left, 0, "\x1F\x8B\x08", 3) ||
           (starts(at, left, 0, "BZh", 3) && starts(at, left, 4, "1AY&SY", 6)) ||
           starts(at, left, 0,
                  "\xFD"
                  "7zXZ",
                  6) ||
           starts(at, left, 0, "\x28\xB5\x2F\xFD", 4) ||
           (starts(at, left, 257, "ustar", 5) && !at[99]);
}

bool ce_payload_find(const unsigned char *head, size_t size, struct ce_payload *payload)
{
    payload->windows = starts(head, size, 0, "MZ", 2);
    if (!payload->windows && !starts(head, size, 0, "#!", 2))
        return false;
    for (payload->offset = 2; payload->offset < size; payload->offset++) {
        const unsigned char *at = head + payload->offset;
        if (payload->windows ? is_7z(at, size - payload->offset)
                             : at[-1] == '\n' && is_tar(at, size - payload->offset))
            return true;
    }
    return false;
}

static bool payload_of(const char *path, struct ce_payload *payload, struct ce_error *err)
{
    struct ce_buf head = {0};
    bool read = ce_read_range(path, 0, STUB_LIMIT, &head, err);
    bool found = read && ce_payload_find((const unsigned char *)head.data, head.size, payload);
    ce_buf_free(&head);
    if (found || !read)
        return found;
    ce_error_set(err, CE_INTEGRITY, "%s has no archive in its first 32 MiB", path);
    return ce_hint(err, "give NVIDIA's local .run or .exe; the network installer holds no toolkit");
}

/* An installer's members: builds/COMPONENT/... in a .run, and COMPONENT/PACKAGE/... in an .exe. */

struct reading {
    struct ce_unpacker *unpackers;
    size_t count;
    struct ce_arena *arena;
    struct ce_components known;
};

struct part {
    const char *folder;
    const char *path; /* as in the component's own archive, or NULL to leave it out */
};

static const char *after_first_name(const char *path)
{
    const char *slash = strchr(path, '/');
    return slash ? slash + 1 : NULL;
}

static const char *in_exe(struct ce_arena *arena, const char *path)
{
    struct ce_strings own = ce_words(arena, "bin include lib nvvm extras", " ");
    if (ce_ends_with(path, ".nvi"))
        return NULL;
    /* From CUDA 13 on, the package "nvvm" holds the folder "nvvm". */
    if (ce_after(path, "nvvm/nvvm/"))
        return after_first_name(path);
    /* The first releases have no folder for the package. */
    return ce_strings_has(&own, ce_copy_bytes(arena, path, strcspn(path, "/")))
               ? path
               : after_first_name(path);
}

/* The layout makes the links to the target's folders itself. */
static const char *in_run(const struct ce_platform *platform, const char *path)
{
    const char *in_target = ce_path_inside(path, platform->target);
    return ce_equal(path, "include") || ce_equal(path, "lib64") ? NULL
           : in_target                                          ? in_target
                                                                : path;
}

static struct part part_of(struct ce_arena *arena, const struct ce_platform *platform,
                           const char *member)
{
    const char *path =
        platform->windows || !ce_after(member, "builds/") ? member : after_first_name(member);
    const char *wrapper = ce_after(path, "integration/Sanitizer/"), *rest = after_first_name(path);
    if (ce_equal(ce_path_name(path), "EULA.txt") &&
        (!rest || ce_after(path, "cuda_documentation/")))
        return (struct part){"nvcc", "LICENSE"};
    if (wrapper)
        return (struct part){"sanitizer", ce_path_join(arena, "bin", wrapper)};
    const char *folder = ce_copy_bytes(arena, path, strcspn(path, "/"));
    if (ce_equal(folder, "CUDAVisualStudioIntegration"))
        folder = "visual_studio_integration";
    /* Before 11.8, the profiler's API is a part of nvprof. */
    if (ce_ends_with(folder, "nvprof") &&
        (ce_ends_with(path, "/cuda_profiler_api.h") || ce_ends_with(path, "/cudaProfiler.h")))
        folder = "profiler_api";
    return (struct part){folder, !rest               ? NULL
                                 : platform->windows ? in_exe(arena, rest)
                                                     : in_run(platform, rest)};
}

static struct ce_unpacker *route(void *user, const char *member)
{
    struct reading *reading = user;
    struct part part = part_of(reading->arena, reading->unpackers->platform, member);
    const char *component = ce_component_named(reading->arena, &reading->known, part.folder).name;
    for (size_t i = 0; part.path && i < reading->count; i++)
        if (ce_equal(reading->unpackers[i].archive->component, component))
            return &reading->unpackers[i];
    return NULL;
}

static const char *place(struct ce_unpacker *unpacker, const char *member, bool is_link)
{
    (void)is_link;
    const char *path = part_of(&unpacker->arena, unpacker->platform, member).path;
    return path ? ce_layout_place(&unpacker->arena, unpacker->platform,
                                  unpacker->archive->component, path)
                : NULL;
}

/* Gives each member to the unpacker of its component, if there is one. */
static bool installer_unpack(const struct ce_context *context, const char *path,
                             struct ce_unpacker *unpackers, size_t count, struct ce_error *err)
{
    struct ce_arena arena = {0};
    struct reading reading = {unpackers, count, &arena, ce_components_load(&arena)};
    struct ce_unpack_rules rules = {.place = place, .route = route, .user = &reading};
    struct ce_payload payload = {0};
    struct ce_file_stream input = {0};
    bool ok = payload_of(path, &payload, err) &&
              ce_file_stream_open(&arena, path, payload.offset, &input, err);
    struct ce_progress_meter meter = {.context = context, .name = "unpacking", .total = input.size};
    input.meter = &meter;
    /* Only the 7z of Windows needs to seek, and the meter would miss what a tar skips that way. */
    if (!payload.windows)
        input.stream.seek = NULL;
    ok = ok && (ce_unpack_stream(unpackers, &input.stream, &rules, err) ||
                ce_wrap(err, "cannot unpack %s", ce_path_name(unpackers->archive->file)));
    ce_meter_end(&meter);
    ce_os_close_quietly(&input.file);
    ce_arena_free(&arena);
    return ok;
}

/* From an installer to stored components. A 7z needs seeking, so the download comes first. */

static bool store_components(const struct ce_context *context, struct ce_home_session *session,
                             const struct ce_release_contents *contents, const char *path,
                             struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    size_t count = contents->archives.count;
    struct ce_unpacker *unpackers = CE_NEW(arena, struct ce_unpacker, count);
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        unpackers[i] = (struct ce_unpacker){
            .archive = &contents->archives.items[i],
            .platform = contents->platform,
            .folder = ce_path_join(arena, ce_home_stage(context, session), CE_STORE_FILES)};
        ok = ok && ce_make_folders(unpackers[i].folder, err);
    }
    ok = ok && installer_unpack(context, path, unpackers, count, err);
    for (size_t i = 0; i < count; i++) {
        ok = ok && ce_listing_write(&unpackers[i].listing,
                                    ce_path_join(arena, ce_path_parent(arena, unpackers[i].folder),
                                                 CE_STORE_LISTING),
                                    err);
        ce_unpacker_free(&unpackers[i]);
    }
    ok = ok && ce_flush_before_publishing(session->staging, err);
    for (size_t i = 0; ok && i < count; i++)
        ok =
            ce_home_publish(context, session, ce_path_parent(arena, unpackers[i].folder),
                            ce_store_path(context, ce_store_key(arena, unpackers[i].archive)), err);
    return ok;
}

/* Stores the listed components. An installer that is not a local file is downloaded first. */
static bool installer_fill(const struct ce_context *context, struct ce_home_session *session,
                           const struct ce_release_contents *contents, struct ce_error *err)
{
    const struct ce_archive *installer = contents->archives.items;
    CE_EACH (archive, &contents->archives)
        if (!ce_digest_equal(&archive->sha256, &installer->sha256))
            return ce_fail(err, CE_FAILED, "its components are from two installers");
    if (!installer->address) {
        ce_error_set(err, CE_FAILED, "it came from an installer that was given with --from");
        return ce_hint(err, "uninstall it, and run 'cudaenv install --from' with that file again");
    }
    /* The file of --from was hashed when it was identified. */
    const char *path = installer->address;
    if ((path != contents->installer.file && !ce_archive_fetch(context, installer, &path, err)) ||
        !store_components(context, session, contents, path, err))
        return false;
    if (ce_address_is_remote(installer->address))
        ce_remove_tree_quietly(path);
    return true;
}

/* Which installer to read, and what is in it. */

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
    return payload_of(installer->address, &payload, err) &&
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
    .fill = installer_fill,
};
