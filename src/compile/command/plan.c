#include "plan.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "shell_words.h"

struct parser {
    struct ce_arena *arena;
    const struct ce_nvcc_call *call;
    struct ce_plan *plan;
    struct ce_strings written; /* These are the outputs of the steps so far. */
    const char *dependency_file;
};

static bool unknown_plan(struct ce_error *err)
{
    return ce_fail(err, CE_UNSUPPORTED, "a step of nvcc that is not recognised");
}

const struct ce_step *ce_plan_find(const struct ce_plan *plan, enum ce_tool tool)
{
    CE_EACH (step, &plan->steps)
        if (step->tool == tool)
            return step;
    return NULL;
}

const char *ce_step_value(const struct ce_step *step, const char *option)
{
    for (size_t i = 1; i + 1 < step->words.count; i++)
        if (ce_equal(step->words.items[i], option))
            return step->words.items[i + 1];
    return NULL;
}

struct ce_strings ce_words_with(struct ce_arena *arena, const struct ce_strings *words,
                                const char *from, const char *to)
{
    struct ce_strings changed = {0};
    CE_EACH (word, words)
        if (!ce_equal(*word, from) || to)
            CE_PUSH(arena, &changed, ce_equal(*word, from) ? to : *word);
    return changed;
}

static bool identify_tool(struct ce_step *step)
{
    const char *name = ce_path_name(step->words.items[0]);
    if (ce_equal(name, "cudafe++"))
        step->tool = CE_TOOL_CUDAFE;
    else if (ce_equal(name, "cicc"))
        step->tool = CE_TOOL_CICC;
    else if (ce_equal(name, "ptxas"))
        step->tool = CE_TOOL_PTXAS;
    else if (ce_equal(name, "fatbinary"))
        step->tool = CE_TOOL_FATBINARY;
    else if (ce_strings_has(&step->words, "-c"))
        step->tool = CE_TOOL_HOST_COMPILER;
    else if (ce_strings_has(&step->words, "-E"))
        step->tool = CE_TOOL_PREPROCESSOR;
    else
        return false;
    return true;
}

/* Makes the step write the call's output into the scratch folder. */
static void redirect_output(struct parser *parser, struct ce_step *step)
{
    const char *output = parser->call->output;
    const char *redirected = ce_path_join(parser->arena, parser->plan->scratch, "output");
    for (size_t i = 1; i < step->words.count; i++) {
        const char **word = &step->words.items[i], *created = ce_after(*word, "--create=");
        if (created && ce_equal(created, output))
            *word = ce_format(parser->arena, "--create=%s", redirected);
        else if (ce_equal(word[-1], "-o") && ce_equal(*word, output))
            *word = redirected;
        else
            continue;
        parser->plan->output = redirected;
    }
}

/* The user's options for the host compiler are checked here, as nvcc has split them. */
static bool check_host_step(struct parser *parser, struct ce_step *step, struct ce_error *err)
{
    bool preprocesses = step->tool == CE_TOOL_PREPROCESSOR;
    size_t inputs = 0, outputs = 0;
    for (size_t i = 1; i < step->words.count; i++) {
        const char *word = step->words.items[i];
        outputs += ce_equal(word, "-o");
        if (ce_equal(word, "-o") || ce_equal(word, "-x") || ce_host_option_takes_value(word) ||
            (preprocesses && ce_equal(word, "-include")))
            i++;
        else if (preprocesses ? ce_equal(word, parser->call->source)
                              : ce_strings_has(&parser->written, word))
            step->input = inputs++ ? NULL : word;
        else if (ce_host_option_records_positions(word) && ce_host_option_is_safe(word))
            step->records_positions = true;
        else if (!ce_equal(word, preprocesses ? "-E" : "-c") && !ce_host_option_is_safe(word))
            return ce_fail(err, CE_UNSUPPORTED, "the host compiler's option %.*s",
                           (int)CE_MIN(strcspn(word, "=/"), 40), word);
    }
    const char *output = ce_step_value(step, "-o");
    if (inputs != 1 || outputs != 1 || !output || !ce_path_inside(output, parser->plan->scratch))
        return unknown_plan(err);
    CE_PUSH(parser->arena, &step->outputs, output);
    return true;
}

/* Gives each file that cudafe++, cicc or ptxas names its role. A file without one is refused,
 * since it could be an input that no key covers. */
static bool check_translation_step(struct parser *parser, struct ce_step *step,
                                   struct ce_error *err)
{
    bool is_cudafe = step->tool == CE_TOOL_CUDAFE;
    for (size_t i = 1; i < step->words.count; i++) {
        const char *option = step->words.items[i - 1], *word = step->words.items[i];
        if (ce_equal(word, "-g") || ce_equal(word, "--device-debug") ||
            strstr(word, "generate-line-info") || ce_equal(word, "--debug_mode") ||
            ce_equal(word, "-olto") || ce_equal(word, "-lto"))
            step->records_positions = true;
        if (!strchr(word, '/') || ce_after(option, "--orig_src_"))
            continue;
        if (!ce_path_inside(word, parser->plan->scratch))
            return unknown_plan(err);
        if (ce_equal(option, "--module_id_file_name")) {
            parser->plan->module_id_file = word;
            if (ce_strings_has(&step->words, CE_GENERATE_MODULE_ID))
                CE_PUSH(parser->arena, &step->outputs, word);
        } else if (ce_equal(option, "-o") || ce_equal(option, "-olto") ||
                   ce_equal(option, is_cudafe ? "--gen_c_file_name" : "--stub_file_name")) {
            CE_PUSH(parser->arena, &step->outputs, word);
        } else if (!step->input && ce_strings_has(&parser->written, word)) {
            step->input = word;
        } else if (!ce_equal(option, "--gen_c_file_name") &&
                   !ce_equal(option, "--gen_device_file_name")) {
            return unknown_plan(err);
        }
    }
    return step->input || unknown_plan(err);
}

static bool take_command(struct parser *parser, const char *command, struct ce_error *err)
{
    struct ce_arena *arena = parser->arena;
    const char *cicc_folder = ce_variables_get(&parser->plan->environment, "CICC_PATH");
    const char *after_cicc = ce_after(command, "\"$CICC_PATH/cicc\"");
    if (after_cicc && cicc_folder)
        command = ce_format(arena, "cicc%s", after_cicc);
    struct ce_step step = {0};
    if (!ce_shell_words(arena, command, &step.words))
        return ce_fail(err, CE_UNSUPPORTED, "an option that nvcc's shell would expand");
    if (!step.words.count || !identify_tool(&step))
        return unknown_plan(err);
    if (after_cicc && cicc_folder)
        step.words.items[0] = ce_path_join(arena, cicc_folder, "cicc");
    redirect_output(parser, &step);
    bool is_host = step.tool == CE_TOOL_PREPROCESSOR || step.tool == CE_TOOL_HOST_COMPILER;
    if (is_host && !check_host_step(parser, &step, err))
        return false;
    if (!is_host && step.tool != CE_TOOL_FATBINARY && !check_translation_step(parser, &step, err))
        return false;
    CE_EACH (word, &step.words)
        step.records_positions |= step.tool == CE_TOOL_FATBINARY && ce_after(*word, "--ident=");
    CE_EACH (output, &step.outputs)
        CE_PUSH(arena, &parser->written, *output);
    CE_PUSH(arena, &parser->plan->steps, step);
    return true;
}

static bool take_line(struct parser *parser, const char *line, struct ce_error *err)
{
    size_t name_size = strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    const char *dependency_file = ce_after(line, "-- Filter Dependencies -- > ");
    if (name_size && line[name_size] == '=' && !parser->plan->steps.count)
        ce_variables_set(parser->arena, &parser->plan->environment,
                         ce_copy_bytes(parser->arena, line, name_size), line + name_size + 1);
    else if (dependency_file)
        parser->dependency_file = dependency_file;
    else if (!ce_after(line, "rm "))
        return take_command(parser, line, err);
    return true;
}

static const char *macro_value(const struct ce_step *step, const char *definition)
{
    CE_EACH (word, &step->words)
        if (ce_after(*word, definition))
            return ce_after(*word, definition);
    return "";
}

bool ce_plan_parse(struct ce_arena *arena, const struct ce_nvcc_call *call,
                   const struct ce_strings *environment, const char *scratch, const char *printed,
                   struct ce_plan *plan, struct ce_error *err)
{
    *plan = (struct ce_plan){
        .environment = ce_variables_copy(arena, environment), .scratch = scratch, .warnings = ""};
    struct parser parser = {.arena = arena, .call = call, .plan = plan};
    struct ce_strings lines = ce_words(arena, printed, "\n");
    CE_EACH (line, &lines) {
        if (call->threads != 1 && strstr(*line, "redefinition for option 'threads'"))
            continue;
        if (ce_after(*line, "nvcc warning"))
            plan->warnings = ce_format(arena, "%s%s\n", plan->warnings, *line);
        else if (!ce_after(*line, "#$ "))
            return unknown_plan(err);
        else if (!take_line(&parser, ce_after(*line, "#$ "), err))
            return false;
    }
    const struct ce_step *preprocessor = ce_plan_find(plan, CE_TOOL_PREPROCESSOR);
    const char *expected = call->dependencies.file, *planned = parser.dependency_file;
    if (!preprocessor || !plan->output || !plan->module_id_file ||
        !ce_equal(expected ? expected : "", planned ? planned : ""))
        return unknown_plan(err);
    plan->release = ce_format(arena, "%s.%s", macro_value(preprocessor, "-D__CUDACC_VER_MAJOR__="),
                              macro_value(preprocessor, "-D__CUDACC_VER_MINOR__="));
    return true;
}

bool ce_plan_ask(struct ce_arena *arena, const struct ce_nvcc_call *call,
                 const struct ce_strings *environment, const char *scratch, struct ce_plan *plan,
                 struct ce_error *err)
{
    const char *const added[] = {"--dryrun", "--keep", "--keep-dir", scratch};
    struct ce_strings words = ce_variables_copy(arena, call->words);
    for (size_t i = 0; i < CE_COUNT(added); i++)
        CE_PUSH(arena, &words, added[i]);
    /* With several threads the plan has redirections, and nvcc 12.2 fails to print it. This
     * variable has the last word, wherever the user's option stands. */
    struct ce_strings asking = ce_variables_copy(arena, environment);
    const char *appended = ce_variables_get(environment, "NVCC_APPEND_FLAGS");
    if (call->threads != 1)
        ce_variables_set(arena, &asking, "NVCC_APPEND_FLAGS",
                         ce_format(arena, "%s --threads 1", appended ? appended : ""));
    struct ce_buf output = {0}, errors = {0};
    int status = 0;
    const struct ce_process nvcc = {
        .arguments = &words, .environment = &asking, .output = &output, .errors = &errors};
    bool ok = ce_os_run(&nvcc, &status, err);
    if (ok && (status || output.size))
        ok = ce_fail(err, CE_UNSUPPORTED, "a command line that nvcc refuses");
    ce_buf_free(&output);
    const char *printed = ce_buf_finish(&errors, arena);
    return ok && ce_plan_parse(arena, call, environment, scratch, printed, plan, err);
}
