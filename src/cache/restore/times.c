#include "times.h"

#include "beside.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#define NINJA_LOG ".ninja_log"

struct change {
    const struct ce_source *source;
    int64_t modified;
};

struct timer {
    const struct ce_retiming *retiming;
    struct ce_arena *arena;
    struct ce_beside *beside;
    struct ce_folder_resolver resolver;
    struct {
        CE_VECTOR(struct change);
    } changes;
    int64_t after;  /* A changed source must be at least this new. */
    int64_t newest; /* of the outputs, as they came */
    int64_t start;
    int64_t backdated; /* the oldest time that an input has got back */
};

bool ce_outputs_track_commands(const struct ce_outputs *outputs)
{
    CE_EACH (output, outputs)
        if (ce_ends_with(output->path, "/" NINJA_LOG) ||
            ce_ends_with(output->path, "/CMakeCache.txt"))
            return true;
    return false;
}

static void make_all_stale(const struct timer *timer)
{
    CE_EACH (output, timer->retiming->outputs)
        output->stale = true;
}

/* ninja's log holds times a little later than the outputs' own. */
static void require_after(struct timer *timer, int64_t time)
{
    timer->after = CE_MAX(timer->after, CE_MIN(time, INT64_MAX - CE_SECOND) + CE_SECOND / 1000);
}

/* A source that is a link stands for the file that it points to. */
static bool set_time(const struct timer *timer, const char *path, int64_t time,
                     struct ce_error *err)
{
    return ce_journal_set_metadata(timer->retiming->journal, ce_resolve_path(timer->arena, path),
                                   NULL, time, err);
}

/* A file server's clock may be a little ahead of ours. */
static bool is_in_future(const struct timer *timer, int64_t time)
{
    return time > timer->start + 2 * CE_SECOND;
}

/* The outputs of a machine whose clock is ahead would hide the edits that are still to come. */
static bool note_outputs(struct timer *timer, struct ce_error *err)
{
    const struct ce_retiming *retiming = timer->retiming;
    CE_EACH (output, retiming->outputs) {
        timer->newest = CE_MAX(timer->newest, output->modified);
        if (retiming->now->count && is_in_future(timer, output->modified)) {
            output->modified = timer->start;
            if (!ce_journal_set_metadata(retiming->journal, output->place, NULL, timer->start, err))
                return false;
        }
        require_after(timer, output->modified);
    }
    return true;
}

static bool give_time_back(struct timer *timer, const struct ce_source *source, int64_t recorded,
                           struct ce_error *err)
{
    const struct ce_file_state *state = &source->input->stamp;
    if (is_in_future(timer, recorded))
        recorded = recorded > timer->newest ? timer->after : CE_MIN(state->modified, timer->start);
    /* What a link points to gets its old time under its own name, if it is an input at all. */
    if (source->input->target ||
        recorded / ce_os_traits.time_grain == state->modified / ce_os_traits.time_grain)
        return true;
    if (recorded > state->modified) {
        if (ce_beside_is_built(timer->beside, source))
            return true;
        require_after(timer, recorded);
    } else if (ce_beside_was_built_before(timer->beside, state->changed)) {
        return true;
    }
    timer->backdated = CE_MIN(timer->backdated, CE_MAX(recorded, INT64_MIN + CE_SECOND));
    return ce_journal_set_metadata(timer->retiming->journal,
                                   ce_resolve_folder_of(&timer->resolver, source->path), NULL,
                                   recorded, err);
}

static bool compare_sources(struct timer *timer, uint64_t *inputs_changed, struct ce_error *err)
{
    const struct ce_retiming *retiming = timer->retiming;
    CE_EACH (source, retiming->now) {
        const struct ce_source *old = ce_sources_find(retiming->then, source->path);
        struct ce_stat stat;
        if (old && old->content == source->content) {
            if (retiming->saved_at && source->input && old->input &&
                !give_time_back(timer, source, old->input->stamp.modified, err))
                return false;
        } else if (source->input || !retiming->exact) {
            if (!ce_os_stat_target(source->path, &stat, err))
                return false;
            CE_PUSH(timer->arena, &timer->changes, (struct change){source, stat.modified});
            *inputs_changed += source->input != NULL;
        }
    }
    return true;
}

static int oldest_first(const void *a, const void *b)
{
    const struct change *left = a, *right = b;
    return (left->modified > right->modified) - (left->modified < right->modified);
}

/* The changed files keep their order, in case one was made from another. Where a file's time is not
 * ours to advance, the outputs go back instead. */
static bool freshen_changes(struct timer *timer, struct ce_error *err)
{
    const struct ce_retiming *retiming = timer->retiming;
    int64_t now = CE_MAX(timer->after, ce_os_now()), next = now;
    CE_SORT(&timer->changes, oldest_first);
    CE_EACH (change, &timer->changes) {
        const struct ce_source *source = change->source;
        bool is_new_enough = change->modified >= timer->after;
        if (is_new_enough && change->modified <= now && next == now)
            continue;
        if (ce_beside_is_built(timer->beside, source)) {
            if (!is_new_enough && ce_sources_find(retiming->then, source->path))
                make_all_stale(timer);
        } else if ((source->input || ce_path_inside(source->path, retiming->paths->current)) &&
                   set_time(timer, source->path, next, err)) {
            next += ce_os_traits.time_grain;
        } else if (source->input) {
            return false;
        } else if (!is_new_enough) {
            make_all_stale(timer);
        }
    }
    return true;
}

static int64_t time_before_sources(const struct timer *timer)
{
    const struct ce_retiming *retiming = timer->retiming;
    bool unseen = retiming->sources_unseen || !retiming->now->count;
    int64_t oldest = unseen ? ce_beside_oldest(timer->beside) : INT64_MAX;
    struct ce_error ignored;
    struct ce_stat stat;
    CE_EACH (source, retiming->now)
        if (ce_os_stat_target(source->path, &stat, &ignored) && stat.type == CE_REGULAR)
            oldest = CE_MIN(oldest, stat.modified);
    return CE_MAX(oldest, 3 * CE_SECOND);
}

/* For a rule with "restat", ninja goes by the time in its log and not by the file's. Without the
 * log it builds everything. That cannot be taken back, so it comes last. */
static bool age_stale_outputs(const struct timer *timer, struct ce_error *err)
{
    struct ce_strings logs = {0};
    int64_t oldest = 0;
    CE_EACH (output, timer->retiming->outputs) {
        if (output->stale && !oldest)
            oldest = time_before_sources(timer);
        if (!output->stale || output->modified < oldest)
            continue;
        output->modified = oldest - 2 * CE_SECOND;
        if (ce_ends_with(output->path, "/" NINJA_LOG))
            CE_PUSH(timer->arena, &logs, output->place);
        else if (!ce_journal_set_metadata(timer->retiming->journal, output->place, NULL,
                                          output->modified, err))
            return false;
    }
    CE_EACH (log, &logs)
        if (!ce_os_remove_file(*log, err))
            return false;
    return true;
}

bool ce_retime(const struct ce_retiming *retiming, uint64_t *inputs_changed, struct ce_error *err)
{
    struct ce_arena *arena = retiming->context->arena;
    struct timer timer = {.retiming = retiming,
                          .arena = arena,
                          .beside = ce_beside_new(retiming),
                          .resolver = {.arena = arena},
                          .start = ce_os_now(),
                          .backdated = INT64_MAX};
    *inputs_changed = 0;
    if (!retiming->exact && retiming->now->count &&
        ce_sources_removed(arena, retiming->then, retiming->now).count &&
        !ce_outputs_track_commands(retiming->outputs))
        CE_EACH (output, retiming->outputs)
            output->stale |= !ce_is_object_file(output->path);
    bool ok = note_outputs(&timer, err) && compare_sources(&timer, inputs_changed, err);
    CE_EACH (path, retiming->extras)
        if (ok && timer.backdated != INT64_MAX)
            ok = ce_journal_set_metadata(retiming->journal, *path, NULL,
                                         timer.backdated - CE_SECOND, err);
    /* The changed files come after the others, so they win where two names lead to one file. */
    ok = ok && freshen_changes(&timer, err) && age_stale_outputs(&timer, err);
    ce_beside_free(timer.beside);
    return ok;
}
