#include "notes.h"

#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#define NOTES_FOR_AN_OUTPUT 4
#define NOTES_FOR_A_NAME 16
/* A record takes no more notes once it has this size. */
#define RECORD_LIMIT (256 * CE_KIB)

static void put_note(struct ce_buf *record, const struct ce_note *note)
{
    ce_put_digest(record, &note->command);
    ce_put_text(record, note->source);
    ce_put_text(record, note->output);
    ce_put_text(record, note->folder);
    ce_put_digest(record, &note->contents);
    ce_put_text(record, note->obstacle);
    ce_put_number(record, (uint64_t)note->written);
    ce_put_number(record, note->roots.count);
    CE_EACH (root, &note->roots)
        ce_put_text(record, root->path);
    ce_put_number(record, note->terms.count);
    CE_EACH (term, &note->terms) {
        ce_put_text(record, term->name);
        ce_put_text(record, term->value);
        ce_put_digest(record, &term->given);
        ce_put_digest(record, &term->abstract);
        ce_put_number(record, term->is_echo);
    }
}

static const char *take_text(struct ce_arena *arena, struct ce_cursor *record)
{
    return ce_take_text(record, arena, ce_cursor_left(record));
}

static struct ce_note take_note(struct ce_arena *arena, struct ce_cursor *record)
{
    struct ce_note note = {.command = ce_take_digest(record)};
    note.source = take_text(arena, record);
    note.output = take_text(arena, record);
    note.folder = take_text(arena, record);
    note.contents = ce_take_digest(record);
    note.obstacle = take_text(arena, record);
    note.written = (int64_t)ce_take_number(record, INT64_MAX);
    for (uint64_t left = ce_take_number(record, UINT32_MAX); left && !record->bad; left--)
        CE_PUSH(arena, &note.roots, (struct ce_root){.path = take_text(arena, record)});
    for (uint64_t left = ce_take_number(record, UINT32_MAX); left && !record->bad; left--) {
        struct ce_term term = {.name = take_text(arena, record)};
        term.value = take_text(arena, record);
        term.given = ce_take_digest(record);
        term.abstract = ce_take_digest(record);
        term.is_echo = ce_take_number(record, 1);
        CE_PUSH(arena, &note.terms, term);
    }
    return note;
}

static bool repeats(const struct ce_note *a, const struct ce_note *b)
{
    return ce_digest_equal(&a->command, &b->command) && ce_equal(a->source, b->source) &&
           ce_equal(a->output, b->output);
}

/* Puts the note first among those under the name and the output, and adds those to `earlier`. */
static void exchange(const struct ce_job *job, const struct ce_note *note, const char *output,
                     size_t limit, struct ce_notes *earlier)
{
    struct ce_key_fields fields = ce_key_start("notes");
    ce_key_add_text(&fields, "name", ce_path_name(note->source));
    ce_key_add_text(&fields, "output", output);
    const struct ce_digest key = ce_key_finish(&fields);
    struct ce_cursor stored;
    struct ce_buf record = {0};
    put_note(&record, note);
    bool found = ce_result_get(job->results, &key, CE_RESULT_LOCAL, job->arena, &stored);
    for (size_t kept = 1; found && ce_cursor_left(&stored);) {
        const struct ce_note each = take_note(job->arena, &stored);
        if (stored.bad)
            break;
        CE_PUSH(job->arena, earlier, each);
        if (!repeats(&each, note) && kept++ < limit && record.size < RECORD_LIMIT)
            put_note(&record, &each);
    }
    ce_result_put(job->results, &key, CE_RESULT_LOCAL, &record);
}

struct ce_notes ce_notes_exchange(const struct ce_job *job, const struct ce_note *note)
{
    struct ce_notes earlier = {0};
    exchange(job, note, note->output, NOTES_FOR_AN_OUTPUT, &earlier);
    exchange(job, note, "", NOTES_FOR_A_NAME, &earlier);
    return earlier;
}
