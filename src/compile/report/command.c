#include "command.h"

#include "cudaenv/core/text.h"

#define SHARE_PATHS "CUDAENV_COMPILE_SHARE_PATHS"
#define NAME_LIMIT 80

struct listing {
    const struct ce_job *job;
    struct ce_terms terms;
};

static struct ce_term *add_term(struct listing *listing, const char *name, const char *value,
                                bool is_shown)
{
    struct ce_arena *arena = listing->job->arena;
    const char *given = ce_roots_expand(arena, &listing->job->roots, value);
    CE_PUSH(arena, &listing->terms,
            (struct ce_term){.name = name,
                             .value = is_shown ? given : "",
                             .given = ce_sha256_of(given, strlen(given)),
                             .abstract = ce_sha256_of(value, strlen(value))});
    return &listing->terms.items[listing->terms.count - 1];
}

/* Returns `kind` and the start of `text`, up to where a value could begin. */
static const char *name_from(const struct listing *listing, const char *kind, const char *text)
{
    int size = (int)CE_MIN(strcspn(text, "=(, \t\n\"'\\\1"), NAME_LIMIT);
    return ce_format(listing->job->arena, "%s %.*s", kind, size, text);
}

/* What follows a comma may be another macro or more of a value, so it stays unnamed. */
static void add_macro(struct listing *listing, const char *definition)
{
    const char *name = name_from(listing, "the macro", definition);
    if (strchr(definition, ','))
        name = ce_format(listing->job->arena, "%s (or one that is listed after it)", name);
    add_term(listing, name, definition, false);
}

/* The value of an option such as -Xcompiler is a list of another tool's options. A word that starts
 * with no dash belongs to the one before it. With quotes, any word could be part of a value. */
static void add_list(struct listing *listing, const char *kind, const char *list)
{
    struct ce_arena *arena = listing->job->arena;
    for (const char *end; *list; list = *end ? end + 1 : end) {
        for (end = list + 1; *end && !(strchr(", ", *end) && end[1] == '-');)
            end++;
        if (list + strcspn(list, "\"'\\") < end)
            end += strlen(end);
        const char *word = ce_copy_bytes(arena, list, (size_t)(end - list));
        if (ce_after(word, "-D"))
            add_macro(listing, word + 2 + strspn(word + 2, ", "));
        else
            add_term(listing, *word == '-' ? name_from(listing, kind, word) : kind, word, false);
    }
}

static bool has_harmless_value(const char *option)
{
    static const char *const options[] = {
        "-I", "-isystem", "-include", "-ccbin", "-arch", "-code", "-gencode",
        "-O", "-U",       "-std",     "-x",     "-rdc",  "-L",    "-maxrregcount",
    };
    for (size_t i = 0; i < CE_COUNT(options); i++)
        if (ce_equal(option, options[i]))
            return true;
    return false;
}

static void add_field(struct listing *listing, const char *label, const char *value)
{
    struct ce_arena *arena = listing->job->arena;
    if (ce_equal(label, "-D"))
        add_macro(listing, value);
    else if (ce_after(label, "-X"))
        add_list(listing, name_from(listing, "the option", label), value);
    else if (*label == '-')
        add_term(listing, name_from(listing, "the option", label), value,
                 has_harmless_value(label));
    else if (!*label && strpbrk(value, "\\'"))
        add_term(listing, "the quoting of the options", value, false)->is_echo = true;
    else if (!*label)
        add_list(listing, "the option", value);
    else if (ce_equal(label, "variable"))
        add_term(listing, name_from(listing, "the variable", value), value, false);
    else if (ce_equal(label, "nvcc") || ce_equal(label, "source"))
        add_term(listing, *label == 'n' ? "nvcc's path" : "the source's path", value, true)
            ->is_echo = true;
    else if (ce_equal(label, "root is movable"))
        add_term(listing, "an absolute or temporary folder in the command", value, false)->is_echo =
            true;
    else if (*label < 'A' || *label > 'Z')
        add_term(listing, ce_format(arena, "the command's %s", label), value, false);
    else if (*value)
        add_term(listing, name_from(listing, "the variable", label), value, false);
}

struct ce_terms ce_terms_of(const struct ce_job *job, const struct ce_key_fields *command)
{
    struct listing listing = {.job = job};
    if (ce_equal(ce_job_variable(job, SHARE_PATHS), "1"))
        add_field(&listing, SHARE_PATHS, "1");
    struct ce_cursor fields = ce_cursor_over(command->fields.data, command->fields.size);
    for (const char *label, *value; ce_key_next_field(job->arena, &fields, &label, &value);)
        add_field(&listing, label, value);
    return listing.terms;
}

enum likeness {
    AS_GIVEN,
    BUT_FOR_THE_ROOTS,
    BY_NAME,
};

static bool are_alike(const struct ce_term *a, const struct ce_term *b, enum likeness likeness)
{
    return (likeness != AS_GIVEN || ce_digest_equal(&a->given, &b->given)) &&
           (likeness != BUT_FOR_THE_ROOTS || ce_digest_equal(&a->abstract, &b->abstract)) &&
           ce_equal(a->name, b->name);
}

struct comparison {
    struct ce_arena *arena;
    struct ce_strings clauses;
    struct ce_strings echoes;
};

static void add_clause(struct comparison *comparison, const struct ce_term *term,
                       const char *clause)
{
    ce_strings_add_once(comparison->arena,
                        term->is_echo ? &comparison->echoes : &comparison->clauses, clause);
}

static void add_change(struct comparison *comparison, const struct ce_term *earlier,
                       const struct ce_term *now)
{
    const char *clause = ce_format(comparison->arena, "%s changed", now->name);
    if (*now->value && *earlier->value)
        clause =
            ce_format(comparison->arena, "%s from %s to %s", clause, earlier->value, now->value);
    add_clause(comparison, now, clause);
}

static void add_unpaired(struct comparison *comparison, const struct ce_term *term,
                         const char *state)
{
    add_clause(comparison, term,
               ce_format(comparison->arena, "%s%s%s is %s", term->name, *term->value ? " " : "",
                         term->value, state));
}

struct ce_strings ce_terms_compare(struct ce_arena *arena, const struct ce_terms *earlier,
                                   const struct ce_terms *now)
{
    struct comparison comparison = {.arena = arena};
    bool *was_paired = CE_NEW(arena, bool, earlier->count + now->count + 1);
    bool *is_paired = was_paired + earlier->count;
    for (enum likeness likeness = AS_GIVEN; likeness <= BY_NAME; likeness++) {
        for (size_t i = 0; i < now->count; i++) {
            for (size_t j = 0; !is_paired[i] && j < earlier->count; j++) {
                if (was_paired[j] || !are_alike(&earlier->items[j], &now->items[i], likeness))
                    continue;
                was_paired[j] = is_paired[i] = true;
                if (likeness == BY_NAME)
                    add_change(&comparison, &earlier->items[j], &now->items[i]);
            }
        }
    }
    for (size_t i = 0; i < now->count; i++)
        if (!is_paired[i])
            add_unpaired(&comparison, &now->items[i], "new");
    for (size_t j = 0; j < earlier->count; j++)
        if (!was_paired[j])
            add_unpaired(&comparison, &earlier->items[j], "gone");
    return comparison.clauses.count ? comparison.clauses : comparison.echoes;
}
