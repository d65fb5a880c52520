#include "../../unit.h"

#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/catalog/version.h"

static struct ce_version version(const char *text)
{
    struct ce_version parsed;
    struct ce_error err;
    EXPECT(ce_version_parse(text, &parsed, &err));
    return parsed;
}

static struct ce_version random_release(void)
{
    return (struct ce_version){{11 + random_below(3), random_below(12), random_below(3)}, 3};
}

TEST(versions_are_read_as_people_write_them)
{
    static const char *const cases[][2] = {
        {"12.2.2", "12.2.2"}, {" 12.2\r\n", "12.2"}, {"V12", "12"},        {"cu118", "11.8"},
        {"126", "12.6"},      {"cuda-13.0", "13.0"}, {"Latest", "latest"},
    };
    for (size_t i = 0; i < CE_COUNT(cases); i++)
        EXPECT(ce_equal(ce_version_show(version(cases[i][0])).text, cases[i][1]));
}

TEST(other_text_is_no_version)
{
    static const char *const cases[] = {"", "cu", "12.", ".2", "12.2.2.1", "12.x", "-1", "12.1000"};
    struct ce_version parsed;
    struct ce_error err;
    for (size_t i = 0; i < CE_COUNT(cases); i++)
        EXPECT(!ce_version_parse(cases[i], &parsed, &err) && err.kind == CE_USAGE);
}

TEST(a_release_has_one_spelling)
{
    struct ce_version parsed;
    EXPECT(ce_release_parse("12.2.0", &parsed));
    EXPECT(!ce_release_parse("12.2", &parsed));
    EXPECT(!ce_release_parse("v12.2.0", &parsed));
    EXPECT(!ce_release_parse("12.02.0", &parsed));
}

TEST(parts_are_numbers_and_not_text)
{
    EXPECT(ce_version_compare(version("12.10.0"), version("12.9.1")) > 0);
    EXPECT(!ce_version_matches(version("12.1"), version("12.10.0")));
    EXPECT(ce_version_matches(version("latest"), version("11.0.1")));
}

TEST(the_nearest_releases_lie_on_either_side)
{
    struct ce_versions releases = {0};
    ce_versions_add(arena, &releases, version("12.8.0"));
    ce_versions_add(arena, &releases, version("12.6.3"));
    EXPECT(ce_equal(ce_versions_nearest(arena, &releases, version("12.7")), "12.6.3 or 12.8.0"));
    EXPECT(ce_equal(ce_versions_nearest(arena, &releases, version("10")), "12.6.3"));
    EXPECT(ce_equal(ce_versions_nearest(arena, &releases, version("14")), "12.8.0"));
}

PROPERTY(a_version_reads_back_as_it_is_shown)
{
    struct ce_version first;
    struct ce_error err;
    if (!ce_version_parse(random_text(arena, "0129..vcu ", 8), &first, &err)) {
        EXPECT(err.kind == CE_USAGE);
        return;
    }
    struct ce_version second = version(ce_version_show(first).text);
    EXPECT(first.count == second.count && ce_version_compare(first, second) == 0);
}

PROPERTY(a_list_stays_sorted_and_gives_its_newest_match)
{
    struct ce_versions releases = {0};
    for (unsigned count = random_below(20); count--;)
        ce_versions_add(arena, &releases, random_release());
    for (size_t i = 1; i < releases.count; i++)
        EXPECT(ce_version_compare(releases.items[i - 1], releases.items[i]) < 0);

    struct ce_version wanted = {{11 + random_below(3)}, 1}, found;
    bool any = ce_versions_newest(&releases, wanted, &found);
    EXPECT(!any || ce_version_matches(wanted, found));
    CE_EACH (release, &releases)
        EXPECT(!ce_version_matches(wanted, *release) ||
               (any && ce_version_compare(*release, found) <= 0));
}
