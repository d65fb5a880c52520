#include "../../unit.h"

#include "cudaenv/core/text.h"
#include "toolkit/catalog/archive.h"
#include "toolkit/catalog/version.h"
#include "toolkit/source/conda.h"
#include "toolkit/source/packages.h"
#include "toolkit/source/pypi.h"

static void check_rows(struct ce_arena *arena, const struct ce_pins *pins)
{
    struct ce_components known = ce_components_load(arena);
    CE_EACH (row, &pins->rows) {
        struct ce_digest digest;
        uint64_t size;
        EXPECT(row->count == 6);
        EXPECT(ce_equal(row->items[1], "gcc") ||
               ce_component_named(arena, &known, row->items[1]).aliases.count);
        EXPECT(ce_is_plain_word(row->items[2]) && ce_is_relative_address(arena, row->items[3]));
        EXPECT(ce_parse_u64(row->items[4], &size) && ce_digest_parse(row->items[5], &digest));
    }
}

TEST(every_pin_can_stand_in_a_lock_file)
{
    static const char *const tables[] = {"conda", "gcc", "pypi"};
    for (size_t i = 0; i < CE_COUNT(tables); i++) {
        EXPECT(ce_pins_load(arena, tables[i], ce_platform_at(0)).rows.count);
        for (size_t j = 0; ce_platform_at(j); j++) {
            struct ce_pins pins = ce_pins_load(arena, tables[i], ce_platform_at(j));
            check_rows(arena, &pins);
        }
    }
}

TEST(each_release_has_the_newest_gcc_that_it_accepts)
{
    static const char *const cases[][2] = {{"11.0.3", "9"},  {"11.5.2", "10"}, {"11.8.0", "11"},
                                           {"12.3.2", "12"}, {"12.4.0", "13"}, {"13.2.0", "14"}};
    for (size_t i = 0; i < CE_COUNT(cases); i++) {
        struct ce_archives packages =
            ce_conda_gcc_packages(arena, ce_platform_at(0), ce_version_prefix(cases[i][0]));
        EXPECT(packages.count);
        CE_EACH (package, &packages)
            EXPECT(ce_equal(package->version, cases[i][1]));
    }
}

TEST(a_page_of_an_index_links_to_exactly_the_file)
{
    static const char page[] = "<a href=\"../x/old-a+b.whl#sha256=1\">a+b.whl</a>\n"
                               "<a data-x='y' href='/p/a%2Bb.whl?k=1&amp;l=2#sha256=2'>a+b.whl</a>"
                               "<a href=c.whl>c.whl</a><a href=";
    EXPECT(ce_equal(ce_index_page_link(arena, page, "a+b.whl"), "/p/a%2Bb.whl?k=1&l=2"));
    EXPECT(ce_equal(ce_index_page_link(arena, page, "c.whl"), "c.whl"));
    EXPECT(!ce_index_page_link(arena, page, "b.whl"));
}
