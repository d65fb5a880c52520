/* An installer's members: builds/COMPONENT/... in a .run, and COMPONENT/PACKAGE/... in an .exe. */
#include "installer.h"

#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/component.h"
#include "cudaenv/toolkit/layout.h"

struct reading {
    struct ce_unpacker *unpackers;
    size_t count;
    struct ce_arena *arena;
    struct ce_components known;
};

struct origin {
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

static struct origin origin_of(struct ce_arena *arena, const struct ce_platform *platform,
                               const char *member)
{
    const char *path =
        platform->windows || !ce_after(member, "builds/") ? member : after_first_name(member);
    const char *wrapper = ce_after(path, "integration/Sanitizer/"), *rest = after_first_name(path);
    if (ce_equal(ce_path_name(path), "EULA.txt") &&
        (!rest || ce_after(path, "cuda_documentation/")))
        return (struct origin){"nvcc", "LICENSE"};
    if (wrapper)
        return (struct origin){"sanitizer", ce_path_join(arena, "bin", wrapper)};
    const char *folder = ce_copy_bytes(arena, path, strcspn(path, "/"));
    if (ce_equal(folder, "CUDAVisualStudioIntegration"))
        folder = "visual_studio_integration";
    /* Before 11.8, the profiler's API is a part of nvprof. */
    if (ce_ends_with(folder, "nvprof") &&
        (ce_ends_with(path, "/cuda_profiler_api.h") || ce_ends_with(path, "/cudaProfiler.h")))
        folder = "profiler_api";
    return (struct origin){folder, !rest               ? NULL
                                   : platform->windows ? in_exe(arena, rest)
                                                       : in_run(platform, rest)};
}

static struct ce_unpacker *route(void *user, const char *member)
{
    struct reading *reading = user;
    struct origin origin = origin_of(reading->arena, reading->unpackers->platform, member);
    const char *component = ce_component_named(reading->arena, &reading->known, origin.folder).name;
    for (size_t i = 0; origin.path && i < reading->count; i++)
        if (ce_equal(reading->unpackers[i].archive->component, component))
            return &reading->unpackers[i];
    return NULL;
}

static const char *place(struct ce_unpacker *unpacker, const char *member, bool is_link)
{
    (void)is_link;
    const char *path = origin_of(&unpacker->arena, unpacker->platform, member).path;
    return path ? ce_layout_place(&unpacker->arena, unpacker->platform,
                                  unpacker->archive->component, path)
                : NULL;
}

bool ce_installer_unpack(const struct ce_context *context, const char *path,
                         struct ce_unpacker *unpackers, size_t count, struct ce_error *err)
{
    struct ce_arena arena = {0};
    struct reading reading = {unpackers, count, &arena, ce_components_load(&arena)};
    struct ce_unpack_rules rules = {.place = place, .route = route, .user = &reading};
    struct ce_payload payload = {0};
    struct ce_file_stream input = {0};
    bool ok = ce_payload_of(path, &payload, err) &&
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
