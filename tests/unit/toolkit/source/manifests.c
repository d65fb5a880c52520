#include "../../unit.h"

#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/catalog/catalog.h"
#include "toolkit/catalog/archive.h"
#include "toolkit/source/redist.h"
#include "toolkit/source/source.h"

#define FILE_AT(path)                                                                              \
    "{'relative_path': '" path "', 'size': '7', 'sha256': '"                                       \
    "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef'}"

/* The text has ' in place of ". */
static bool parse(struct ce_arena *arena, const char *text, struct ce_release_contents *contents,
                  struct ce_error *err)
{
    char *json = ce_replace(arena, text, "'", "\"");
    *contents = (struct ce_release_contents){.release = {{12, 2, 2}, 3}};
    return ce_platform_find("linux-sbsa", &contents->platform, err) &&
           ce_redist_parse(arena, &(struct ce_buf){.data = json, .size = strlen(json)}, "it", false,
                           contents, err);
}

TEST(a_manifest_gives_the_archives_of_one_platform_and_major_release)
{
    /* clang-format off */
    static const char text[] =
        "{'release_date': '2023',"
        " 'cuda_nvcc': {'version': '1', 'linux-x86_64': " FILE_AT("x") ", 'linux-sbsa': " FILE_AT("a") "},"
        " 'cuda_gdb': {'version': '1', 'linux-x86_64': " FILE_AT("x") "},"
        " 'nvidia_driver': {'version': '1', 'linux-sbsa': " FILE_AT("x") "},"
        " 'cudnn': {'version': '9', 'linux-sbsa': {'cuda11': " FILE_AT("x") ", 'cuda12': " FILE_AT("b") "}}}";
    /* clang-format on */
    struct ce_release_contents contents;
    struct ce_strings found = {0};
    struct ce_error err;
    EXPECT(parse(arena, text, &contents, &err));
    CE_EACH (archive, &contents.archives)
        CE_PUSH(arena, &found, ce_format(arena, "%s:%s", archive->component, archive->file));
    EXPECT(ce_equal(ce_join(arena, &found, " "), "nvcc:a cudnn:b"));
    EXPECT(ce_archives_size(&contents.archives) == 14);
}

TEST(an_archive_stays_on_its_server)
{
    static const char *const refused[] = {"", "/x", "http://host/x", "a//b", "a/..", "a?b", "-x"};
    EXPECT(ce_is_relative_address(arena, "../../pool/a+b_1.2.tar.xz"));
    for (size_t i = 0; i < CE_COUNT(refused); i++)
        EXPECT(!ce_is_relative_address(arena, refused[i]));
}

TEST(a_companions_version_matches_by_whole_numbers)
{
    EXPECT(ce_companion_matches("", "9.8.0") && ce_companion_matches("9.1", "9.1.1"));
    EXPECT(!ce_companion_matches("9.1", "9.14.0") && !ce_companion_matches("9.1.1", "9.1"));
}

TEST(every_companion_has_a_source)
{
    struct ce_components known = ce_components_load(arena);
    struct ce_sources sources = ce_sources_all(arena);
    CE_EACH (component, &known) {
        bool carried = false;
        CE_EACH (source, &sources)
            carried |= ce_source_carries(*source, component->name);
        EXPECT(carried == component->companion);
    }
}

TEST(only_the_conda_packages_of_a_subset_are_needed)
{
    static const struct {
        const char *file;
        bool headers, runtime;
    } cases[] = {
        {"linux-64/libcublas-12.2.5.6-h0_0.conda", false, true},
        {"linux-64/libcublas-dev-12.2.5.6-h0_0.conda", true, false},
        {"linux-64/libcublas-static-12.2.5.6-h0_0.conda", false, false},
        {"linux-64/nccl-2.26.2.1-h0_0.conda", true, true},
    };
    for (size_t i = 0; i < CE_COUNT(cases); i++) {
        struct ce_archive archive = {.source = "conda", .component = "", .file = cases[i].file};
        EXPECT(ce_source_archive_is_needed(&archive));
        archive.subset = CE_SUBSET_HEADERS;
        EXPECT(ce_source_archive_is_needed(&archive) == cases[i].headers);
        archive.subset = CE_SUBSET_RUNTIME;
        EXPECT(ce_source_archive_is_needed(&archive) == cases[i].runtime);
    }
}
