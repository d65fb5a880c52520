#include "../unit.h"

#include "cudaenv/base/libarchive.h"

PROPERTY(a_member_escapes_when_it_is_absolute_or_climbs)
{
    const char *name = random_text(arena, "a../", 8);
    struct ce_strings names = ce_split(arena, name, '/');
    EXPECT(ce_member_name_escapes(name) == (*name == '/' || ce_strings_has(&names, "..")));
}
