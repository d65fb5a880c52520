#include "journal.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"

#include <inttypes.h>

/* The first line has the facts, with tabs between them. Each other line is as in the log. */
#define HEADING "cudaenv"
#define FACT_COUNT 5
#define JOURNAL_LIMIT (16 * CE_MIB)

const char *ce_step_journal_path(const struct ce_job *job, const struct ce_caller *caller)
{
    const struct ce_digest source = ce_sha256_of(job->call.source, strlen(job->call.source));
    return ce_format(job->arena, "%s-0_%.16s.cudaenv", caller->temporary_start,
                     ce_digest_hex(&source).text);
}

bool ce_step_journal_begin(const char *path, const struct ce_step_facts *facts,
                           struct ce_error *err)
{
    struct ce_buf line = {0};
    ce_buf_format(&line, HEADING "\t%s\t%s\t%" PRId64 "\t%d", facts->module_id,
                  facts->included_stub, facts->front_end_time, facts->is_known_here);
    bool ok = ce_write_private_file(path, line.data, line.size, err);
    ce_buf_free(&line);
    return ok;
}

static bool take_facts(struct ce_arena *arena, const char *text, struct ce_step_facts *facts)
{
    const struct ce_strings fields =
        ce_split(arena, ce_copy_bytes(arena, text, strcspn(text, "\n")), '\t');
    uint64_t time;
    if (fields.count != FACT_COUNT || !ce_equal(fields.items[0], HEADING) ||
        !ce_parse_u64(fields.items[3], &time))
        return false;
    *facts = (struct ce_step_facts){fields.items[1], fields.items[2],
                                    (int64_t)CE_MIN(time, INT64_MAX / 16),
                                    ce_equal(fields.items[4], "1")};
    return true;
}

bool ce_step_journal_facts(struct ce_arena *arena, const char *path, struct ce_step_facts *facts)
{
    const char *text;
    struct ce_error ignored;
    return ce_read_text(arena, path, JOURNAL_LIMIT, &text, &ignored) &&
           take_facts(arena, text, facts);
}

void ce_step_journal_add(struct ce_arena *arena, const char *path,
                         const struct ce_logged_compile *step)
{
    const char *line = ce_compile_log_line(arena, step);
    struct ce_error ignored;
    ce_os_output(path, true, line, strlen(line), &ignored);
}

/* A step that ends after another has failed leaves a journal without facts, which is not counted.
 */
bool ce_step_journal_close(struct ce_arena *arena, const char *path, struct ce_compile_log *steps)
{
    struct ce_buf text = {0};
    struct ce_step_facts facts;
    struct ce_error ignored;
    bool ok = ce_read_file(path, JOURNAL_LIMIT, &text, &ignored) &&
              take_facts(arena, ce_buf_text(&text), &facts) && ce_os_remove_file(path, &ignored);
    *steps = ce_compile_log_parse(arena, &text);
    ce_buf_free(&text);
    return ok && steps->count;
}
