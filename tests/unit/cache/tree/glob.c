#include "../../unit.h"

#include <fnmatch.h>

#include "cache/tree/patterns.h"

PROPERTY(globs_match_as_fnmatch_does)
{
    static const char *const parts[] = {"a", "b", ".", "*", "?", "[ab]", "[!a]", "[a-c]", "\\*"};
    const char *glob = "", *name = random_text(arena, "aabc.*", 5);
    for (unsigned count = random_below(5); count--;)
        glob = ce_format(arena, "%s%s", glob, parts[random_below(CE_COUNT(parts))]);
    EXPECT(ce_glob_matches(glob, name) == (fnmatch(glob, name, 0) == 0));
}

PROPERTY(an_escaped_name_is_a_glob_for_itself)
{
    const char *name = random_text(arena, "a*?[]\\!-", 8), *glob = ce_glob_escape(arena, name);
    const char *literal = ce_glob_literal(arena, glob);
    EXPECT(ce_glob_matches(glob, name) && literal && ce_equal(literal, name));
}
