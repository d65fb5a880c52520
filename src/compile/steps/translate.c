#include "translate.h"

#include "cicc.h"
#include "cudaenv/base/context.h"
#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "module_id.h"

#define MODULE_ID_LIMIT (64 * CE_KIB)

/* For -ptx, cicc keeps its id to itself. The id is then empty, and so is the step's output. */
static bool read_module_id(struct ce_replay *replay, struct ce_error *err)
{
    const char *file = replay->plan.module_id_file;
    return (ce_type_of(file) != CE_ABSENT || ce_write_new_file(file, "", 0, err)) &&
           ce_read_text(replay->job->arena, file, MODULE_ID_LIMIT, &replay->module_id, err);
}

/* cudafe++'s output has line markers, and an id may be meant for one object alone, so these results
 * are kept for one text and one output, on this machine. */
static struct ce_digest exact_key(const struct ce_replay *replay, const struct ce_step_run *run)
{
    struct ce_buf fields = ce_step_key_start(replay, run->step, "front end");
    ce_put_text(&fields, replay->source);
    ce_put_digest(&fields, &run->input->text);
    ce_put_text(&fields, replay->job->folder);
    ce_put_text(&fields, replay->job->output);
    ce_put_text(&fields, replay->module_id);
    return ce_key_finish(&fields);
}

/* Runs a step again with a known id in place of the random one that it made up. Without the option
 * that asks for an id, both cudafe++ and cicc read it from the file. */
static bool impose_module_id(struct ce_replay *replay, struct ce_step_run *run, const char *id,
                             struct ce_error *err)
{
    const struct ce_strings words =
        ce_words_with(replay->job->arena, &run->step->words, CE_GENERATE_MODULE_ID, NULL);
    replay->module_id = id;
    return ce_os_output(replay->plan.module_id_file, false, id, strlen(id), err) &&
           ce_step_execute(replay, run, &words, err);
}

/* Makes cudafe++'s outputs, and those of a cicc that writes the module id. */
static bool make_front_end(struct ce_replay *replay, struct ce_step_run *run, const char *known_id,
                           struct ce_error *err)
{
    const struct ce_digest key = exact_key(replay, run);
    struct ce_step_result result;
    if (ce_step_load(replay, &key, CE_RESULT_LOCAL, &result))
        return ce_step_restore(replay, run, &result, err) && read_module_id(replay, err);
    if (!ce_step_execute(replay, run, &run->step->words, err) || !read_module_id(replay, err))
        return false;
    /* A second run of cicc costs more than a stable id saves, except to check a result. */
    bool imposes = *known_id && ce_module_id_is_random(replay->module_id) &&
                   !ce_equal(known_id, replay->module_id) &&
                   (run->step->tool == CE_TOOL_CUDAFE || !replay->job->store);
    if ((imposes && !impose_module_id(replay, run, known_id, err)) ||
        !ce_step_gather(replay, run, &result, err))
        return false;
    ce_step_save(replay, &key, CE_RESULT_LOCAL, &result);
    return true;
}

static bool make_cubin(const struct ce_replay *replay, struct ce_step_run *run,
                       struct ce_error *err)
{
    struct ce_digest ptx;
    if (!ce_sha256_of_file(run->step->input, &ptx, err))
        return false;
    struct ce_buf fields = ce_step_key_start(replay, run->step, "ptxas");
    ce_put_digest(&fields, &ptx);
    const struct ce_digest key = ce_key_finish(&fields);
    struct ce_step_result result;
    if (ce_step_load(replay, &key, replay->lookup_scope, &result))
        return ce_step_restore(replay, run, &result, err);
    if (!ce_step_execute(replay, run, &run->step->words, err) ||
        !ce_step_gather(replay, run, &result, err))
        return false;
    ce_step_save(replay, &key, CE_RESULT_ANYWHERE, &result);
    return true;
}

/* A task is a cicc step with the ptxas steps that read its PTX. Other steps give empty tasks. */
static bool make_device_code(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    const struct ce_replay *replay = user;
    struct ce_step_run *run = &replay->runs[index];
    if (run->step->tool != CE_TOOL_CICC)
        return true;
    bool ok = run->source != CE_STEP_PENDING || ce_cicc_make(replay, run, err);
    for (size_t i = index; ok && i < replay->plan.steps.count; i++) {
        const struct ce_step *later = replay->runs[i].step;
        if (later->tool == CE_TOOL_PTXAS && ce_strings_has(&run->step->outputs, later->input))
            ok = make_cubin(replay, &replay->runs[i], err);
    }
    return ok;
}

/* Each cicc step writes a stub, and cudafe++'s output includes one of them. */
static struct ce_step_run *find_stale_stub(const struct ce_replay *replay)
{
    const struct ce_step *cudafe = ce_plan_find(&replay->plan, CE_TOOL_CUDAFE);
    const char *included = cudafe ? ce_step_value(cudafe, "--stub_file_name") : NULL;
    for (size_t i = 0; included && i < replay->plan.steps.count; i++) {
        struct ce_step_run *run = &replay->runs[i];
        const char *stub = ce_step_value(run->step, "--stub_file_name");
        if (run->has_stale_stub && stub && ce_equal(ce_path_name(stub), ce_path_name(included)))
            return run;
    }
    return NULL;
}

/* Keeps two paths out of the object: the scratch folder's, and the toolkit's where __builtin_FILE
 * would give it. Of several prefix maps the last one counts, so the user's own follow these. */
static struct ce_strings host_command(const struct ce_replay *replay, const struct ce_step *step)
{
    struct ce_arena *arena = replay->job->arena;
    const struct ce_roots *roots = &replay->job->roots;
    struct ce_strings words = {0};
    CE_PUSH(arena, &words, step->words.items[0]);
    CE_EACH (root, roots)
        if (replay->maps_toolkit && ce_roots_in_toolkit(roots, root->path))
            CE_PUSH(arena, &words, ce_format(arena, "-fmacro-prefix-map=%s/=", root->path));
    for (size_t i = 1; i < step->words.count; i++)
        CE_PUSH(arena, &words, step->words.items[i]);
    if (step->records_positions)
        CE_PUSH(arena, &words,
                ce_format(arena, "-fdebug-prefix-map=%s=/tmp", replay->plan.scratch));
    return words;
}

static bool compile_host_code(const struct ce_replay *replay, struct ce_step_run *run,
                              struct ce_error *err)
{
    const struct ce_strings words = host_command(replay, run->step);
    struct ce_step_run *stale = find_stale_stub(replay);
    if (stale && !run->step->records_positions) {
        bool ok = ce_step_execute(replay, run, &words, err);
        if (!ce_has_messages(run->messages))
            return ok;
    }
    return (!stale || ce_cicc_refresh(replay, stale, err)) &&
           ce_step_execute(replay, run, &words, err);
}

bool ce_translate(struct ce_replay *replay, const char *known_id, struct ce_error *err)
{
    const size_t count = replay->plan.steps.count;
    unsigned threads = replay->job->call.threads;
    /* cudafe++ writes the module id for every cicc to read. Before CUDA 12, and where no host code
     * is compiled, the first cicc writes it. */
    for (size_t i = 0; i < count; i++) {
        const struct ce_step *step = replay->runs[i].step;
        if ((step->tool == CE_TOOL_CUDAFE || ce_strings_has(&step->words, CE_GENERATE_MODULE_ID)) &&
            !make_front_end(replay, &replay->runs[i], known_id, err))
            return false;
    }
    if (!ce_parallel(threads ? threads : replay->job->context->jobs, count, make_device_code,
                     replay, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct ce_step_run *run = &replay->runs[i];
        if (run->source != CE_STEP_PENDING)
            continue;
        if (run->step->tool == CE_TOOL_HOST_COMPILER
                ? !compile_host_code(replay, run, err)
                : !ce_step_execute(replay, run, &run->step->words, err))
            return false;
    }
    return true;
}
