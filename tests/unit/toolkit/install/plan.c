#include "../../unit.h"

#include "cudaenv/core/text.h"
#include "toolkit/install/plan.h"

#define AVAILABLE "nvcc cudart cccl crt cublas cusparse cusolver nvjitlink cuobjdump nvdisasm cupti"

static void ignore_message(void *user, enum ce_level level, const char *text)
{
    (void)user, (void)level, (void)text;
}

struct options {
    const char *profile, *with, *without, *headers;
};

static struct ce_strings words(struct ce_arena *arena, const char *text)
{
    return ce_words(arena, text ? text : "", " ");
}

static bool plan(struct ce_arena *arena, struct options options, const struct ce_toolkit *installed,
                 struct ce_toolkit *planned, struct ce_error *err)
{
    struct ce_context context = {
        .arena = arena, .home = "/no/home", .events.message = ignore_message};
    struct ce_install_request request = {.profile_given = options.profile,
                                         .with = words(arena, options.with),
                                         .without = words(arena, options.without),
                                         .headers = words(arena, options.headers)};
    struct ce_release_contents available = {
        .source = "nvidia", .platform = ce_platform_at(0), .release = {{13, 0, 2}, 3}};
    struct ce_strings names = words(arena, AVAILABLE);
    CE_EACH (name, &names)
        CE_PUSH(arena, &available.archives,
                (struct ce_archive){.source = "nvidia",
                                    .component = *name,
                                    .version = "1",
                                    .file = *name,
                                    .sha256 = ce_sha256_of(*name, strlen(*name))});
    return (!options.profile || ce_profile_parse(options.profile, &request.profile, err)) &&
           ce_plan(&context, &request, &available, installed, planned, err);
}

static const char *names_in(struct ce_arena *arena, const struct ce_release_contents *part)
{
    struct ce_strings names = {0};
    if (part)
        names = ce_archives_components(arena, &part->archives);
    return ce_join(arena, &names, " ");
}

static bool has(struct ce_arena *arena, const struct ce_toolkit *toolkit, const char *whole,
                const char *headers)
{
    const struct ce_release_contents *addition = ce_toolkit_addition(toolkit, ce_platform_at(0));
    return ce_equal(names_in(arena, &toolkit->contents), whole) &&
           ce_equal(names_in(arena, addition), headers);
}

TEST(a_component_brings_what_it_needs_and_leaves_with_it)
{
    struct ce_toolkit first, second;
    struct ce_error err;
    EXPECT(plan(arena, (struct options){"compiler", .with = "libcusolver"}, NULL, &first, &err));
    EXPECT(has(arena, &first, "nvcc cudart cccl crt cublas cusparse cusolver nvjitlink", ""));
    EXPECT(plan(arena, (struct options){.without = "nvjitlink"}, &first, &second, &err));
    EXPECT(has(arena, &second, "nvcc cudart cccl crt cublas", ""));
}

TEST(headers_give_way_to_the_whole_library)
{
    struct ce_toolkit first, second, third;
    struct ce_error err;
    EXPECT(plan(arena, (struct options){.headers = "cusolver"}, NULL, &first, &err));
    EXPECT(has(arena, &first, "nvcc cudart cccl crt", "cublas cusparse cusolver"));
    EXPECT(plan(arena, (struct options){.with = "cublas"}, &first, &second, &err));
    EXPECT(has(arena, &second, "nvcc cudart cccl crt cublas", "cusparse cusolver"));
    EXPECT(plan(arena, (struct options){.headers = "cublas"}, &second, &third, &err));
    EXPECT(ce_toolkit_same_archives(&second, &third));
}

TEST(a_runtime_can_gain_a_compiler_but_never_costs_one)
{
    struct ce_toolkit runtime, grown, again;
    struct ce_error err;
    EXPECT(plan(arena, (struct options){"runtime", .without = "cusparse"}, NULL, &runtime, &err));
    EXPECT(ce_toolkit_is_runtime(&runtime) && has(arena, &runtime, "cudart cublas nvjitlink", ""));
    EXPECT(!plan(arena, (struct options){.with = "nvcc"}, &runtime, &grown, &err) &&
           err.kind == CE_USAGE);
    EXPECT(plan(arena, (struct options){.profile = "compiler"}, &runtime, &grown, &err));
    EXPECT(has(arena, &grown, "nvcc cudart cccl crt cublas nvjitlink", ""));
    EXPECT(plan(arena, (struct options){"runtime", .without = "cusparse"}, &grown, &again, &err));
    EXPECT(!ce_toolkit_is_runtime(&again) && ce_toolkit_same_archives(&grown, &again));
}

TEST(only_a_lacking_component_sends_the_install_to_another_source)
{
    struct ce_toolkit planned;
    struct ce_error err;
    EXPECT(!plan(arena, (struct options){.with = "npp"}, NULL, &planned, &err) &&
           err.kind == CE_NOT_FOUND);
    EXPECT(!plan(arena, (struct options){.headers = "npp"}, NULL, &planned, &err) &&
           err.kind == CE_NOT_FOUND);
    EXPECT(!plan(arena, (struct options){.with = "nonsense"}, NULL, &planned, &err) &&
           err.kind == CE_FAILED);
    EXPECT(!plan(arena, (struct options){.headers = "cuobjdump"}, NULL, &planned, &err) &&
           err.kind == CE_USAGE);
}

static const char *random_library(void)
{
    static const char *const names[] = {NULL, "cublas", "cusparse", "cusolver", "cupti"};
    return names[random_below(CE_COUNT(names))];
}

/* Each round loads the component table several times, so this runs fewer than a PROPERTY. */
REGISTER(a_request_without_removals_loses_nothing_and_is_idempotent, 100)
{
    static const char *const profiles[] = {NULL, "compiler", "default", "full"};
    struct ce_toolkit toolkits[3];
    struct ce_error err;
    struct options options = {0};
    for (size_t i = 0; i < 3; i++) {
        if (i < 2)
            options = (struct options){profiles[random_below(CE_COUNT(profiles))],
                                       .with = random_library(), .headers = random_library()};
        EXPECT(plan(arena, options, i ? &toolkits[i - 1] : NULL, &toolkits[i], &err));
    }
    struct ce_strings whole = ce_archives_components(arena, &toolkits[1].contents.archives);
    CE_EACH (archive, &toolkits[0].contents.archives)
        EXPECT(ce_strings_has(&whole, archive->component));
    EXPECT(ce_toolkit_same_archives(&toolkits[1], &toolkits[2]));
}
