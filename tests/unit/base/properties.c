#include "../unit.h"

#include "cudaenv/base/json.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/memory.h"

PROPERTY(percent_encoding_round_trips)
{
    const char *text = random_text(arena, "a%41 /,\n\xff", 12),
               *encoded = ce_percent_encode(arena, text, "/");
    EXPECT(!strpbrk(encoded, " ,\n\xff"));
    EXPECT(ce_equal(ce_percent_decode(arena, encoded), text));
}

PROPERTY(utf8_is_changed_only_where_jansson_refuses_it)
{
    const char *text = random_text(arena, "a\x80\x90\xa0\xbf\xc0\xc3\xe0\xed\xf0\xf4\xf5", 5);
    json_t *before = json_string(text), *after = json_string(ce_valid_utf8(arena, text));
    EXPECT(after != NULL);
    EXPECT((before != NULL) == ce_equal(text, ce_valid_utf8(arena, text)));
    json_decref(before);
    json_decref(after);
}

PROPERTY(a_relative_path_leads_to_its_target)
{
    const char *from = ce_path_clean(arena, random_text(arena, "ab/", 8)),
               *to = ce_path_clean(arena, random_text(arena, "ab/", 8));
    from += *from == '/';
    to += *to == '/';
    EXPECT(ce_equal(
        ce_path_clean(arena, ce_path_join(arena, from, ce_path_relative(arena, from, to))), to));
}

PROPERTY(a_plain_path_is_clean_and_stays_inside)
{
    const char *path = random_text(arena, "a./", 8), *clean = ce_path_clean(arena, path);
    bool inside = *path && *path != '/' && !ce_path_inside(clean, "..");
    EXPECT(ce_path_is_plain(path) == (inside && ce_equal(path, clean)));
}

PROPERTY(a_map_agrees_with_a_list)
{
    struct ce_map map = {0};
    struct ce_strings list = {0};
    for (unsigned count = random_below(150); count--;) {
        const char *key = random_text(arena, "ab", 10);
        EXPECT((ce_map_add(&map, key, key) != NULL) == ce_strings_has(&list, key));
        ce_strings_add_once(arena, &list, key);
    }
    CE_EACH (key, &list)
        EXPECT(ce_map_get(&map, *key) == *key);
    ce_map_free(&map);
}
