#include "edits.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/core/text.h"

#include <assert.h>

/* The state is the format's number and then " name,separator,value" for each edit, with ",before"
 * where the variable was set. The fields are percent-encoded. */
#define FORMAT "1"

void ce_edits_apply(struct ce_arena *arena, const struct ce_edits *edits,
                    struct ce_strings *environment)
{
    assert(!ce_variables_get(environment, CE_STATE_VARIABLE));
    struct ce_buf state = {0};
    ce_buf_add(&state, FORMAT);
    CE_EACH (edit, edits) {
        const char *before = ce_variables_get(environment, edit->name), *value = edit->value;
        if (*edit->separator && before && *before)
            value = ce_format(arena, "%s%s%s", value, edit->separator, before);
        ce_variables_set(arena, environment, edit->name, value);
        ce_buf_format(&state, " %s,%s,%s", edit->name,
                      ce_percent_encode(arena, edit->separator, ":"),
                      ce_percent_encode(arena, edit->value, "/:\\"));
        /* Of a list, only the fact that it was set is needed. */
        if (before)
            ce_buf_format(&state, ",%s",
                          *edit->separator ? "" : ce_percent_encode(arena, before, "/:\\"));
    }
    ce_variables_set(arena, environment, CE_STATE_VARIABLE, ce_buf_finish(&state, arena));
}

static bool is_variable_name(const char *name)
{
    return *name >= 'A' &&
           strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_") ==
               strlen(name);
}

struct ce_edits ce_edits_in(struct ce_arena *arena, const struct ce_strings *environment)
{
    const char *state = ce_variables_get(environment, CE_STATE_VARIABLE);
    const char *rest = state ? ce_after(state, FORMAT " ") : NULL;
    struct ce_strings items = ce_words(arena, rest ? rest : "", " ");
    struct ce_edits edits = {0};
    CE_EACH (item, &items) {
        struct ce_strings fields = ce_split(arena, *item, ',');
        CE_EACH (field, &fields)
            *field = ce_percent_decode(arena, *field);
        const char **field = fields.items;
        if (fields.count < 3 || !is_variable_name(field[0]))
            return (struct ce_edits){0};
        CE_PUSH(arena, &edits,
                (struct ce_edit){field[0], field[1], field[2], fields.count > 3 ? field[3] : NULL});
    }
    return edits;
}

/* Takes one occurrence of the entry out of the list, wherever other tools have moved it. */
static const char *without_entry(struct ce_arena *arena, const char *list,
                                 const struct ce_edit *edit)
{
    const char *gap = edit->separator;
    const char *padded = ce_format(arena, "%s%s%s", gap, list, gap),
               *entry = ce_format(arena, "%s%s%s", gap, edit->value, gap);
    const char *found = strstr(padded, entry);
    if (!found)
        return list;
    const char *rest =
        ce_format(arena, "%.*s%s%s", (int)(found - padded), padded, gap, found + strlen(entry));
    size_t size = strlen(rest), padding = 2 * strlen(gap);
    return size < padding ? edit->before : ce_copy_bytes(arena, rest + strlen(gap), size - padding);
}

void ce_edits_undo(struct ce_arena *arena, struct ce_strings *environment)
{
    struct ce_edits edits = ce_edits_in(arena, environment);
    for (size_t i = edits.count; i--;) {
        const struct ce_edit *edit = &edits.items[i];
        const char *now = ce_variables_get(environment, edit->name);
        if (now && *edit->separator)
            ce_variables_set(arena, environment, edit->name, without_entry(arena, now, edit));
        else if (now && ce_equal(now, edit->value))
            ce_variables_set(arena, environment, edit->name, edit->before);
    }
    ce_variables_set(arena, environment, CE_STATE_VARIABLE, NULL);
}
