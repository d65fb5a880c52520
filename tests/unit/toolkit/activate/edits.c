#include "../../unit.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/core/text.h"
#include "toolkit/activate/activation.h"

#define AWKWARD "ab ,%:'\"\\\n\xc3\xa9"

static struct ce_strings edited(struct ce_arena *arena, const char *variables, struct ce_edit edit)
{
    struct ce_strings environment = ce_words(arena, variables, "|");
    struct ce_edits edits = {0};
    CE_PUSH(arena, &edits, edit);
    ce_edits_apply(arena, &edits, &environment);
    return environment;
}

static bool has(const struct ce_strings *environment, const char *name, const char *wanted)
{
    const char *value = ce_variables_get(environment, name);
    return value && wanted ? ce_equal(value, wanted) : value == wanted;
}

TEST(an_entry_goes_in_front_and_leaves_no_empty_one)
{
    struct ce_edit edit = {"P", ":", "/new", NULL};
    struct ce_strings full = edited(arena, "P=/a:/b", edit), empty = edited(arena, "P=", edit);
    EXPECT(has(&full, "P", "/new:/a:/b"));
    EXPECT(has(&empty, "P", "/new"));
}

TEST(an_entry_is_taken_out_wherever_it_has_moved)
{
    struct ce_strings environment = edited(arena, "P=/a", (struct ce_edit){"P", ":", "/new", NULL});
    ce_variables_set(arena, &environment, "P", "/newer:/a:/new:/new");
    ce_deactivate(arena, &environment);
    EXPECT(has(&environment, "P", "/newer:/a:/new"));
}

TEST(a_value_that_the_user_changed_stays)
{
    struct ce_strings environment = edited(arena, "V=old", (struct ce_edit){"V", "", "ours", NULL});
    ce_variables_set(arena, &environment, "V", "theirs");
    ce_deactivate(arena, &environment);
    EXPECT(has(&environment, "V", "theirs"));
}

TEST(a_damaged_or_later_state_holds_no_edits)
{
    static const char *const states[] = {"", "1", "1 A", "1 A;b,,x", "1 9A,,x", "9 A,,x"};
    for (size_t i = 0; i < CE_COUNT(states); i++) {
        struct ce_strings environment = {0};
        ce_variables_set(arena, &environment, CE_STATE_VARIABLE, states[i]);
        EXPECT(ce_edits_in(arena, &environment).count == 0);
    }
}

PROPERTY(undoing_edits_gives_the_environment_back)
{
    static const char *const names[] = {"A", "B", "C"}, *const separators[] = {"", ":", " "};
    struct ce_strings before = {0};
    struct ce_edits edits = {0};
    for (size_t i = 0; i < CE_COUNT(names); i++)
        if (random_below(3))
            ce_variables_set(arena, &before, names[i], random_text(arena, AWKWARD, 6));
    for (unsigned count = 1 + random_below(5); count--;) {
        unsigned which = random_below(CE_COUNT(names));
        const char *value = ce_format(arena, "/%s", random_text(arena, AWKWARD, 6));
        CE_PUSH(arena, &edits, (struct ce_edit){names[which], separators[which], value, NULL});
    }
    struct ce_strings after = ce_variables_copy(arena, &before);
    ce_edits_apply(arena, &edits, &after);
    EXPECT(ce_edits_in(arena, &after).count == edits.count);
    ce_deactivate(arena, &after);
    EXPECT(after.count == before.count);
    for (size_t i = 0; i < CE_COUNT(names); i++)
        EXPECT(has(&after, names[i], ce_variables_get(&before, names[i])));
}
