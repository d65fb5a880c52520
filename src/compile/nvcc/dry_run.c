#include "dry_run.h"

#include "compile/host/host.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/user_text.h"
#include "cudaenv/core/text.h"

struct parser {
    struct ce_arena *arena;
    struct ce_graph *graph;
    struct ce_dry_run *dry_run;
    const char *dependency_file;
};

/* Makes the action write the call's output into the scratch folder, or read it from there. Since
 * CUDA 13, ptxas checks the output of -ptx, and gets it as its last word. */
static void redirect_output(struct parser *parser, struct ce_action *action)
{
    const char *output = parser->graph->job->call.output;
    const char *redirected = ce_path_join(parser->arena, parser->graph->scratch, "output");
    const char **last = &action->words.items[action->words.count - 1];
    if (parser->dry_run->output && ce_equal(*last, output))
        *last = redirected;
    for (size_t i = 1; i < action->words.count; i++) {
        const char **word = &action->words.items[i], *created = ce_after(*word, "--create=");
        if (created && ce_equal(created, output))
            *word = ce_format(parser->arena, "--create=%s", redirected);
        else if (ce_equal(word[-1], "-o") && ce_equal(*word, output))
            *word = redirected;
        else
            continue;
        parser->dry_run->output = redirected;
    }
}

/* On Windows, the front end is told where Microsoft's headers are, to spare them its warnings. */
static bool names_no_input(const char *option)
{
    return CE_HAS_PREFIX(option, "--orig_src_", "--frandom-seed", "--compiler_bindir", "--sdk_dir");
}

bool ce_dry_run_declare_translation(const struct ce_graph *graph, struct ce_dry_run *dry_run,
                                    struct ce_action *action, struct ce_error *err)
{
    struct ce_arena *arena = graph->job->arena;
    bool is_cudafe = action->tool == CE_TOOL_CUDAFE;
    const char *module_id = NULL;
    for (size_t i = 1; i < action->words.count; i++) {
        const char *option = action->words.items[i - 1], *word = action->words.items[i];
        if (ce_equal(word, "-g") || ce_equal(word, "--device-debug") ||
            strstr(word, "generate-line-info") || ce_equal(word, "--debug_mode") ||
            ce_equal(word, "-olto") || ce_equal(word, "-lto"))
            action->records_positions = true;
        action->records_positions |= CE_IS_ONE_OF(word, "-lineinfo", "--emit-optix-ir");
        if (!strchr(word, '/') || names_no_input(option))
            continue;
        if (!ce_path_inside(word, graph->scratch))
            return ce_unknown_action(err);
        if (ce_equal(option, "--module_id_file_name"))
            module_id = dry_run->module_id_file = word;
        else if (ce_equal(option, "-o") || ce_equal(option, "-olto") ||
                 ce_equal(option, is_cudafe ? "--gen_c_file_name" : "--stub_file_name"))
            CE_PUSH(arena, &action->outputs, word);
        else if (!action->inputs.count && ce_graph_writer(graph, word))
            CE_PUSH(arena, &action->inputs, word);
        else if (!ce_equal(option, "--gen_c_file_name") &&
                 !ce_equal(option, "--gen_device_file_name"))
            return ce_unknown_action(err);
    }
    if (!action->inputs.count || action->outputs.count >= CE_OUTPUT_LIMIT)
        return ce_unknown_action(err);
    bool generates = ce_strings_has(&action->words, CE_GENERATE_MODULE_ID);
    struct ce_strings *files = generates ? &action->outputs : &action->inputs;
    if (module_id)
        CE_PUSH(arena, files, module_id);
    return true;
}

/* It packs all the device code so far. Its words name those files in forms that vary by release. */
static void declare_fatbinary(struct parser *parser, struct ce_action *action)
{
    CE_EACH (earlier, &parser->graph->actions)
        CE_EACH (path, &earlier->outputs)
            if (earlier->tool == CE_TOOL_CICC || earlier->tool == CE_TOOL_PTXAS)
                CE_PUSH(parser->arena, &action->inputs, *path);
    CE_EACH (word, &action->words) {
        const char *output = ce_after(*word, "--create=");
        output = output ? output : ce_after(*word, "--embedded-fatbin=");
        if (output)
            CE_PUSH(parser->arena, &action->outputs, output);
        action->records_positions |= ce_after(*word, "--ident=") != NULL;
    }
}

/* The host code includes a stub and the embedded fatbin, which are the C among the outputs. */
static void add_included_code(struct parser *parser, struct ce_action *compile)
{
    CE_EACH (earlier, &parser->graph->actions)
        CE_EACH (path, &earlier->outputs)
            if (ce_ends_with(*path, ".c"))
                CE_PUSH(parser->arena, &compile->inputs, *path);
}

static bool declare(struct parser *parser, struct ce_action *action, struct ce_error *err)
{
    static const char *const names[] = {
        [CE_TOOL_CUDAFE] = "cudafe++", [CE_TOOL_CICC] = "cicc", [CE_TOOL_PTXAS] = "ptxas"};
    const char *name = ce_path_name(action->words.items[0]);
    for (action->tool = CE_TOOL_CUDAFE; action->tool <= CE_TOOL_PTXAS; action->tool++)
        if (ce_equal(name, names[action->tool]))
            return ce_dry_run_declare_translation(parser->graph, parser->dry_run, action, err);
    if (ce_equal(name, "fatbinary")) {
        action->tool = CE_TOOL_FATBINARY;
        declare_fatbinary(parser, action);
        return true;
    }
    if (!parser->graph->job->host->declare(parser->graph, action, err))
        return false;
    if (action->tool == CE_TOOL_HOST_COMPILER)
        add_included_code(parser, action);
    return true;
}

static bool take_command(struct parser *parser, const char *command, struct ce_error *err)
{
    struct ce_arena *arena = parser->arena;
    struct ce_action action = {.environment = &parser->graph->environment};
    const char *cicc_folder = ce_variables_get(action.environment, "CICC_PATH");
    const char *after_cicc = ce_after(command, "\"$CICC_PATH/cicc\"");
    if (after_cicc && cicc_folder)
        command = ce_format(arena, "cicc%s", after_cicc);
    if (!ce_split_words(arena, command, CE_DIALECT_SH, &action.words))
        return ce_fail(err, CE_UNSUPPORTED, "an option that nvcc's shell would expand");
    if (!action.words.count)
        return ce_unknown_action(err);
    if (after_cicc && cicc_folder)
        action.words.items[0] = ce_path_join(arena, cicc_folder, "cicc");
    redirect_output(parser, &action);
    if (!declare(parser, &action, err))
        return false;
    CE_PUSH(arena, &parser->graph->actions, action);
    return true;
}

static bool take_line(struct parser *parser, const char *line, struct ce_error *err)
{
    size_t name_size = strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    const char *dependency_file = ce_after(line, "-- Filter Dependencies -- > ");
    if (name_size && line[name_size] == '=' && !parser->graph->actions.count)
        ce_variables_set(parser->arena, &parser->graph->environment,
                         ce_copy_bytes(parser->arena, line, name_size), line + name_size + 1);
    else if (dependency_file)
        parser->dependency_file = dependency_file;
    else if (!ce_after(line, "rm "))
        return take_command(parser, line, err);
    return true;
}

static bool is_diagnostic(const char *line)
{
    return !ce_after(line, "#$ ") && (strstr(line, " warning: ") || strstr(line, " note: "));
}

static const char *macro_value(const struct ce_action *action, const char *definition)
{
    CE_EACH (word, &action->words)
        if (ce_after(*word, definition))
            return ce_after(*word, definition);
    return "";
}

bool ce_dry_run_parse(struct ce_graph *graph, const char *printed, struct ce_dry_run *dry_run,
                      struct ce_error *err)
{
    struct ce_arena *arena = graph->job->arena;
    const struct ce_nvcc_call *call = &graph->job->call;
    *dry_run = (struct ce_dry_run){.warnings = ""};
    graph->environment = ce_variables_copy(arena, &graph->job->environment);
    struct parser parser = {.arena = arena, .graph = graph, .dry_run = dry_run};
    struct ce_strings lines = ce_words(arena, printed, "\n");
    CE_EACH (line, &lines) {
        if (call->threads != 1 && strstr(*line, "redefinition for option 'threads'"))
            continue;
        /* Before its steps, nvcc tries the host compiler, and lets that one's warnings through. */
        if (ce_after(*line, "nvcc warning") || (!graph->actions.count && is_diagnostic(*line)))
            dry_run->warnings = ce_format(arena, "%s%s\n", dry_run->warnings, *line);
        else if (!ce_after(*line, "#$ "))
            return ce_unknown_action(err);
        else if (!take_line(&parser, ce_after(*line, "#$ "), err))
            return false;
    }
    const struct ce_action *preprocessor = ce_graph_find(graph, CE_TOOL_PREPROCESSOR);
    const char *expected = call->dependencies.file, *named = parser.dependency_file;
    if (!preprocessor || !dry_run->output || !dry_run->module_id_file ||
        !ce_equal(expected ? expected : "", named ? named : ""))
        return ce_unknown_action(err);
    dry_run->release =
        ce_format(arena, "%s.%s", macro_value(preprocessor, "-D__CUDACC_VER_MAJOR__="),
                  macro_value(preprocessor, "-D__CUDACC_VER_MINOR__="));
    return true;
}

bool ce_dry_run_ask(struct ce_graph *graph, struct ce_dry_run *dry_run, struct ce_error *err)
{
    struct ce_arena *arena = graph->job->arena;
    const struct ce_nvcc_call *call = &graph->job->call;
    const struct ce_strings *environment = &graph->job->environment;
    const char *const added[] = {"--dryrun", "--keep", "--keep-dir", graph->scratch};
    struct ce_strings words = ce_variables_copy(arena, call->words);
    for (size_t i = 0; i < CE_COUNT(added); i++)
        CE_PUSH(arena, &words, added[i]);
    /* With several threads the commands have redirections, and nvcc 12.2 fails to print them. This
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
    return ok && ce_dry_run_parse(graph, printed, dry_run, err);
}
