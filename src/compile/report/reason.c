#include "reason.h"

#include "changes.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "notes.h"

#define CLAUSE_LIMIT 3

struct inquiry {
    const struct ce_job *job;
    const struct ce_miss *miss;
    struct ce_note own;
    struct ce_notes notes;
    struct ce_disk disk;
};

/* How an earlier compile differs from this one. */
struct finding {
    struct ce_strings clauses;
    const char *paths; /* It is a clause on the paths that its result is tied to, or NULL. */
};

static size_t distance_of(const struct finding *finding)
{
    return 2 * finding->clauses.count + (finding->paths ? 3 : 0);
}

/* Relative names do not reach a folder that an option spells out, nor cicc's own formats. */
static bool sharing_would_help(const struct inquiry *inquiry, ce_binding binding)
{
    CE_EACH (argument, &inquiry->job->call.arguments)
        if (CE_IS_ONE_OF(argument->name, "-G", "-dlto", "-ltoir", "-optix-ir"))
            return false;
    return !inquiry->job->roots.all_movable && !(binding & inquiry->miss->spelled_out_roots);
}

/* Returns the first path in the binding that is not the same for the two, or NULL. Without
 * `earlier`, that is the likeliest one, and the toolkit is the least likely. */
static const char *moved_path(const struct ce_note *earlier, const struct ce_note *now,
                              ce_binding binding, const char **was)
{
    const struct ce_note *other = earlier ? earlier : now;
    const struct {
        ce_binding bit;
        const char *was, *is;
    } paths[] = {{CE_BOUND_TO_SOURCE, other->source, now->source},
                 {CE_BOUND_TO_OUTPUT, other->output, now->output},
                 {CE_BOUND_TO_FOLDER, other->folder, now->folder}};
    for (size_t i = 0; i < CE_COUNT(paths); i++) {
        *was = paths[i].was;
        if (binding & paths[i].bit && (!earlier || !ce_equal(*was, paths[i].is)))
            return paths[i].is;
    }
    for (size_t i = CE_MIN(other->roots.count, now->roots.count); i--;) {
        const struct ce_root *root = &now->roots.items[i];
        *was = other->roots.items[i].path;
        if (binding & ce_root_binding(&now->roots, root) && *root->path &&
            (!earlier || !ce_equal(*was, root->path)))
            return root->path;
    }
    return NULL;
}

/* A candidate has only a digest of its paths, so it takes a note to tell what they were. */
static const char *describe_paths(const struct inquiry *inquiry, const struct ce_digest *command,
                                  ce_binding binding)
{
    struct ce_arena *arena = inquiry->job->arena;
    const char *advice = sharing_would_help(inquiry, binding)
                             ? " (CUDAENV_COMPILE_SHARE_PATHS=1 can lift that)"
                             : "";
    const char *was, *is;
    CE_EACH (note, &inquiry->notes)
        if (ce_digest_equal(&note->command, command) &&
            (is = moved_path(note, &inquiry->own, binding, &was)))
            return ce_format(arena, "the earlier result is tied to the path %s, which is %s here%s",
                             was, is, advice);
    is = moved_path(NULL, &inquiry->own, binding, &was);
    return ce_format(arena, "the earlier result is tied to another path than %s%s",
                     is ? is : inquiry->own.source, advice);
}

/* Finds the candidate that differs least, and of those the newest. `roots` are what its
 * placeholders stand for. Returns false if the history has none. */
static bool compare_history(struct inquiry *inquiry, const struct ce_digest *command,
                            const struct ce_history *history, const struct ce_roots *roots,
                            struct finding *nearest)
{
    const struct ce_job *job = inquiry->job;
    bool found = false;
    CE_EACH (encoded, &history->candidates) {
        struct ce_candidate candidate;
        if (!ce_candidate_decode(job->arena, roots, *encoded, &candidate))
            continue;
        struct finding finding = {.clauses = ce_disk_changes(&inquiry->disk, &candidate.inputs)};
        bool has_own_roots = roots == &job->roots;
        if (has_own_roots && !finding.clauses.count &&
            !ce_disk_has_layout(&inquiry->disk, &candidate.inputs))
            CE_PUSH(job->arena, &finding.clauses,
                    "a link on the way to a header, or the time of two equal headers, changed");
        if (ce_has_messages(candidate.messages) &&
            !ce_equal(candidate.locale, inquiry->miss->locale))
            CE_PUSH(job->arena, &finding.clauses,
                    "the locale of its messages (LANG, LANGUAGE or an LC_ variable) changed");
        const struct ce_digest paths = ce_bound_paths(job, candidate.binding);
        if (has_own_roots && !ce_digest_equal(&paths, &candidate.bound_paths))
            finding.paths = describe_paths(inquiry, command, candidate.binding);
        if (!found || distance_of(&finding) < distance_of(nearest))
            *nearest = finding;
        found = true;
        /* Only a candidate whose result has gone could be nearer. */
        if (nearest->clauses.count == 1 && !nearest->paths)
            break;
    }
    return found;
}

/* A compile that can leave no candidate keeps its inputs apart, where no lookup finds them. */
static struct ce_digest inputs_key(const struct ce_digest *command)
{
    struct ce_key_fields key = ce_key_start("inputs without a candidate");
    ce_key_add_digest(&key, "command", command);
    return ce_key_finish(&key);
}

static void keep_inputs(const struct ce_job *job, const struct ce_miss *miss)
{
    const struct ce_candidate candidate = {.bound_paths = ce_bound_paths(job, 0),
                                           .locale = "",
                                           .messages = {"", ""},
                                           .inputs = miss->inputs};
    struct ce_history history = {0};
    CE_PUSH(job->arena, &history.candidates,
            ce_candidate_encode(job->arena, &job->roots, &candidate));
    struct ce_buf record = {0};
    ce_history_encode(&record, &history);
    const struct ce_digest key = inputs_key(&miss->key);
    ce_result_put(job->results, &key, CE_RESULT_LOCAL, &record);
}

/* Returns what the placeholders of the note's compile stand for now, or NULL if that is unknown.
 * With other options, a checkout's folders may have other numbers, but the toolkit keeps its own.
 */
static const struct ce_roots *roots_for(const struct inquiry *inquiry, const struct ce_note *note)
{
    const struct ce_job *job = inquiry->job;
    if (ce_digest_equal(&note->command, &inquiry->own.command))
        return &job->roots;
    if (!ce_equal(note->source, inquiry->own.source))
        return note->roots.count == job->roots.count ? &job->roots : NULL;
    struct ce_roots *roots = CE_NEW(job->arena, struct ce_roots, 1);
    for (size_t i = 0; i < note->roots.count; i++) {
        bool is_toolkit =
            i < job->roots.count && ce_roots_in_toolkit(&job->roots, job->roots.items[i].path);
        CE_PUSH(job->arena, roots, is_toolkit ? job->roots.items[i] : note->roots.items[i]);
    }
    return roots;
}

/* Compares the disk with what the note's compile found, as far as that is still known. */
static struct finding compare_inputs(struct inquiry *inquiry, const struct ce_note *note)
{
    const struct ce_job *job = inquiry->job;
    const struct ce_digest key = *note->obstacle ? inputs_key(&note->command) : note->command;
    const struct ce_roots *roots = roots_for(inquiry, note);
    struct finding finding = {0};
    struct ce_cursor record;
    struct ce_history history;
    /* Under this command's own key, there is by now the candidate of this very compile. */
    if (!ce_digest_equal(&key, &inquiry->miss->key) && roots &&
        ce_result_get(job->results, &key, CE_RESULT_LOCAL, job->arena, &record) &&
        ce_history_decode(job->arena, &record, &history))
        compare_history(inquiry, &note->command, &history, roots, &finding);
    return finding;
}

enum kinship {
    UNRELATED,
    OTHER_CHECKOUT,
    SAME_SOURCE,
    SAME_OUTPUT,
    SAME_COMMAND,
};

/* Many sources of one project can have one name. In another checkout, the same file has the same
 * contents, or lies at the same place as seen from the working folder. */
static enum kinship kinship_of(struct ce_arena *arena, const struct ce_note *note,
                               const struct ce_note *own)
{
    if (ce_equal(note->source, own->source)) {
        if (ce_digest_equal(&note->command, &own->command))
            return SAME_COMMAND;
        return ce_equal(note->output, own->output) ? SAME_OUTPUT : SAME_SOURCE;
    }
    return ce_digest_equal(&note->contents, &own->contents) ||
                   ce_equal(ce_path_relative(arena, note->folder, note->source),
                            ce_path_relative(arena, own->folder, own->source))
               ? OTHER_CHECKOUT
               : UNRELATED;
}

/* Returns NULL if no note is of this file. `differences` gets those of its command. */
static const struct ce_note *nearest_note(const struct inquiry *inquiry,
                                          struct ce_strings *differences)
{
    struct ce_arena *arena = inquiry->job->arena;
    const struct ce_note *nearest = NULL;
    enum kinship closest = OTHER_CHECKOUT;
    CE_EACH (note, &inquiry->notes) {
        enum kinship kinship = kinship_of(arena, note, &inquiry->own);
        if (kinship < closest)
            continue;
        struct ce_strings clauses = ce_terms_compare(arena, &note->terms, &inquiry->own.terms);
        if (!clauses.count && !ce_digest_equal(&note->command, &inquiry->own.command))
            CE_PUSH(arena, &clauses, "the order of the options changed");
        if (!nearest || kinship > closest || clauses.count < differences->count) {
            nearest = note;
            closest = kinship;
            *differences = clauses;
        }
    }
    return nearest;
}

/* Returns "" for a finding of no difference. */
static const char *put_in_words(struct ce_arena *arena, const struct finding *finding)
{
    struct ce_strings shown = finding->clauses;
    shown.count = CE_MIN(shown.count, CLAUSE_LIMIT);
    const char *text = ce_join(arena, &shown, ", ");
    if (finding->clauses.count > shown.count)
        text = ce_format(arena, "%s, and %s", text,
                         ce_plural(arena, finding->clauses.count - shown.count, "more difference",
                                   "more differences"));
    if (!finding->paths)
        return text;
    return *text ? ce_format(arena, "%s, and %s", text, finding->paths) : finding->paths;
}

/* Returns "" where nothing differs from an earlier compile that met the same obstacle. */
static const char *find_cause(struct inquiry *inquiry)
{
    static const char gone[] = "the earlier result is no longer in the cache";
    const struct ce_job *job = inquiry->job;
    const struct ce_miss *miss = inquiry->miss;
    struct ce_arena *arena = job->arena;
    struct finding finding = {0};
    const struct ce_note *note = nearest_note(inquiry, &finding.clauses);
    bool met_obstacle = note && *note->obstacle && ce_digest_equal(&note->command, &miss->key);
    if (!met_obstacle &&
        compare_history(inquiry, &miss->key, &miss->history, &job->roots, &finding))
        return distance_of(&finding) ? put_in_words(arena, &finding) : gone;
    if (!note)
        return "first compile of this file";
    const struct finding inputs = compare_inputs(inquiry, note);
    CE_EACH (clause, &inputs.clauses)
        CE_PUSH(arena, &finding.clauses, *clause);
    finding.paths = inputs.paths;
    if (!distance_of(&finding) && !met_obstacle)
        return miss->looked_at && note->written >= miss->looked_at
                   ? "another compile of this file was still under way"
                   : gone;
    if (!distance_of(&finding))
        return *miss->obstacle ? "" : ce_format(arena, "the last time, %s", note->obstacle);
    const char *text = put_in_words(arena, &finding);
    return finding.paths || ce_equal(note->source, inquiry->own.source)
               ? text
               : ce_format(arena, "%s (compared with %s)", text, note->source);
}

static struct ce_note note_of(const struct ce_job *job, const struct ce_miss *miss)
{
    const char *source = job->call.source;
    source = ce_os_is_absolute(source) ? source : ce_path_join(job->arena, job->folder, source);
    struct ce_note note = {.command = miss->key,
                           .terms = ce_terms_of(job, &miss->fields),
                           .source = ce_path_clean(job->arena, source),
                           .output = job->output,
                           .folder = job->folder,
                           .roots = job->roots,
                           .obstacle = miss->obstacle,
                           .written = ce_os_now()};
    struct ce_error ignored;
    ce_input_digest(job, source, &note.contents, &ignored);
    return note;
}

const char *ce_explain_miss(const struct ce_job *job, const struct ce_miss *miss)
{
    struct ce_arena *arena = job->arena;
    struct inquiry inquiry = {.job = job,
                              .miss = miss,
                              .own = note_of(job, miss),
                              .disk = ce_disk_open(job, &miss->inputs)};
    inquiry.notes = ce_notes_exchange(job, &inquiry.own);
    struct ce_strings parts = {0};
    const char *cause = find_cause(&inquiry);
    ce_disk_close(&inquiry.disk);
    if (*cause)
        CE_PUSH(arena, &parts, cause);
    if (*miss->obstacle)
        CE_PUSH(arena, &parts, ce_format(arena, "no direct hit can follow: %s", miss->obstacle));
    if (*miss->obstacle && miss->inputs.count)
        keep_inputs(job, miss);
    const struct ce_remote_counts remote = ce_results_remote_counts(job->results);
    if (remote.refused_reads || (remote.failures && !remote.reads))
        CE_PUSH(arena, &parts, "the remote could not be read");
    if (!ce_results_can_keep(job->results))
        CE_PUSH(arena, &parts, "no cache can be written, so nothing is kept");
    return ce_join(arena, &parts, "; ");
}
