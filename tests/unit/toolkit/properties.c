#include "../unit.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/core/text.h"
#include "toolkit/activate/activation.h"

PROPERTY(undoing_edits_restores_the_environment)
{
    static const char *const names[] = {"A", "B", "C"}, *const separators[] = {"", ":", " "};
    struct ce_strings before = {0};
    struct ce_edits edits = {0};
    for (size_t i = 0; i < CE_COUNT(names); i++) {
        if (random_below(3))
            ce_variables_set(arena, &before, names[i], random_text(arena, "x: ,%\n", 6));
        for (unsigned count = random_below(3); count--;)
            CE_PUSH(arena, &edits,
                    (struct ce_edit){names[i], separators[i],
                                     ce_format(arena, "x%s", random_text(arena, "x ,%", 3)), NULL});
    }
    struct ce_strings after = ce_variables_copy(arena, &before);
    ce_edits_apply(arena, &edits, &after);
    ce_deactivate(arena, &after);
    EXPECT(after.count == before.count);
    CE_EACH (variable, &before)
        EXPECT(ce_strings_has(&after, *variable));
}
