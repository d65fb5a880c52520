/* GCC and Clang as host compilers. */
#include "host.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "gnu_options.h"

#include <stdlib.h>

/* The user's options are checked here, as nvcc has split them. */
static bool declare(const struct ce_graph *graph, struct ce_action *action, struct ce_error *err)
{
    struct ce_arena *arena = graph->job->arena;
    bool preprocesses = !ce_strings_has(&action->words, "-c");
    size_t outputs = 0;
    if (preprocesses && !ce_strings_has(&action->words, "-E"))
        return ce_unknown_action(err);
    action->tool = preprocesses ? CE_TOOL_PREPROCESSOR : CE_TOOL_HOST_COMPILER;
    for (size_t i = 1; i < action->words.count; i++) {
        const char *word = action->words.items[i];
        outputs += ce_equal(word, "-o");
        if (ce_equal(word, "-o") || ce_equal(word, "-x") || ce_gnu_takes_value(word))
            i++;
        else if (preprocesses ? ce_equal(word, graph->job->call.source)
                              : ce_graph_writer(graph, word) != NULL)
            CE_PUSH(arena, &action->inputs, word);
        else if (ce_gnu_records_positions(word) && ce_gnu_is_safe(word))
            action->records_positions = true;
        else if (!ce_equal(word, preprocesses ? "-E" : "-c") && !ce_gnu_is_safe(word))
            return ce_fail(err, CE_UNSUPPORTED, "the host compiler's option %.*s",
                           (int)CE_MIN(strcspn(word, "=/"), 40), word);
    }
    const char *output = ce_action_value(action, "-o");
    if (action->inputs.count != 1 || outputs != 1 || !output ||
        !ce_path_inside(output, graph->scratch))
        return ce_unknown_action(err);
    CE_PUSH(arena, &action->outputs, output);
    return true;
}

static struct ce_host_prelude prelude(struct ce_arena *arena, const struct ce_action *pass)
{
    struct ce_host_prelude found = {0};
    const char *option = "";
    CE_EACH (word, &pass->words) {
        struct ce_strings parts = ce_gnu_preprocessor_options(arena, *word);
        if (ce_equal(option, "-include"))
            CE_PUSH(arena, &found.headers, *word);
        if (ce_equal(option, "-D"))
            CE_PUSH(arena, &found.macros, *word);
        CE_EACH (part, &parts)
            if (ce_after(*part, "-D") && (*part)[2])
                CE_PUSH(arena, &found.macros, *part + 2);
        option = *word;
    }
    return found;
}

static struct ce_action as_pass(struct ce_arena *arena, const struct ce_action *action,
                                bool is_silent)
{
    struct ce_action pass = ce_action_with(arena, action, "-c", "-E");
    pass.tool = CE_TOOL_PREPROCESSOR;
    CE_PUSH(arena, &pass.words, "-dI");
    /* The macros of a forced header act on the host code once more. */
    if (action->tool == CE_TOOL_HOST_COMPILER && ce_strings_has(&action->words, "-include"))
        CE_PUSH(arena, &pass.words, "-dD");
    if (is_silent)
        CE_PUSH(arena, &pass.words, "-w");
    return pass;
}

static bool check_prelude(struct ce_arena *arena, const struct ce_action *compile,
                          const struct ce_preprocessed *read, struct ce_error *err)
{
    if (!ce_strings_has(&compile->words, "-include"))
        return true;
    CE_EACH (header, &read->headers)
        if (ce_type_of(ce_format(arena, "%s.gch", header->path)) != CE_ABSENT ||
            ce_type_of(ce_format(arena, "%s.pch", header->path)) != CE_ABSENT)
            return ce_fail(err, CE_UNSUPPORTED, "a precompiled header");
    return compile->records_positions || !(read->shown_roots || read->uses_positions) ||
           ce_fail(err, CE_UNSUPPORTED, "a path in a header that is forced on the host compiler");
}

/* -fmacro-prefix-map came with GCC 8. nvcc tells its front ends which GCC to imitate. What is
 * compressed cannot be searched for a path that a map has missed. */
static bool can_hide_folders(const struct ce_graph *graph, bool in_debug)
{
    static const char option[] = "--gnu_version=";
    CE_EACH (action, &graph->actions)
        CE_EACH (word, &action->words)
            if (in_debug && CE_HAS_PREFIX(*word, "-flto", "-gz"))
                return false;
    CE_EACH (action, &graph->actions)
        CE_EACH (word, &action->words)
            if (ce_after(*word, option))
                return strtoul(ce_after(*word, option), NULL, 10) >= 80000;
    return false;
}

/* Of several prefix maps the last one counts, so the user's own follow those of the folders. */
static struct ce_action hiding_folders(const struct ce_graph *graph,
                                       const struct ce_action *compile,
                                       const struct ce_hidden_folders *hidden)
{
    struct ce_arena *arena = graph->job->arena;
    const char *const working[] = {graph->job->folder, ce_job_variable(graph->job, "PWD")};
    struct ce_action variant = *compile;
    variant.words = (struct ce_strings){0};
    CE_PUSH(arena, &variant.words, compile->words.items[0]);
    for (size_t i = 0; hidden->in_debug && i < CE_COUNT(working); i++)
        if (strlen(working[i]) > 1)
            CE_PUSH(arena, &variant.words, ce_format(arena, "-fdebug-prefix-map=%s=.", working[i]));
    CE_EACH (root, &hidden->roots)
        CE_PUSH(
            arena, &variant.words,
            ce_format(arena, "-f%s-prefix-map=%s/=./", hidden->in_debug ? "file" : "macro", *root));
    for (size_t i = 1; i < compile->words.count; i++)
        CE_PUSH(arena, &variant.words, compile->words.items[i]);
    if (compile->records_positions)
        CE_PUSH(arena, &variant.words,
                ce_format(arena, "-fdebug-prefix-map=%s=/tmp", graph->scratch));
    return variant;
}

/* Runs the pass with this option, and without its files, its macros and the options that would
 * change the form of the answer. */
static bool ask(const struct ce_job *job, const struct ce_action *pass, const char *question,
                struct ce_strings *lines, struct ce_error *err)
{
    struct ce_arena *arena = job->arena;
    struct ce_strings words = {0}, environment = ce_variables_copy(arena, pass->environment);
    CE_PUSH(arena, &words, ce_find_program(arena, &environment, pass->words.items[0]));
    for (size_t i = 1; i < pass->words.count; i++) {
        const char *word = pass->words.items[i];
        bool is_macro = ce_after(word, "-D") || ce_after(word, "-U");
        if (ce_equal(word, "-o") || ce_equal(word, "-include") || (is_macro && !word[2]))
            i++;
        else if (!is_macro && !ce_equal(word, job->call.source) &&
                 !ce_after(word, "-fdiagnostics-") && !ce_equal(word, "-w"))
            CE_PUSH(arena, &words, word);
    }
    CE_PUSH(arena, &words, question);
    CE_PUSH(arena, &words, "/dev/null");
    ce_variables_set(arena, &environment, "LC_ALL", "C");
    struct ce_buf output = {0};
    const struct ce_process process = {
        .arguments = &words, .environment = &environment, .output = &output};
    int status = 1;
    bool ok = !words.items[0] || ce_os_run(&process, &status, err);
    *lines = ce_words(arena, ce_buf_finish(&output, arena), "\n");
    return ok && ((!status && lines->count) || ce_unknown_host(err));
}

/* The driver prints the command that runs the compiler proper, with -march=native expanded. Returns
 * whether that is Clang. */
static bool take_inner_command(struct ce_arena *arena, const char *line,
                               struct ce_host_report *report)
{
    const char *clang = strstr(line, "\" -cc1 "), *end = clang ? clang : strstr(line, " -E ");
    struct ce_strings words = ce_words(arena, end, " ");
    CE_EACH (word, &words)
        if (!strchr(*word, '/'))
            CE_PUSH(arena, &report->facts, *word);
    line += strspn(line, " \"");
    report->compiler = ce_copy_bytes(arena, line, (size_t)(end - line));
    return clang;
}

/* Returns the folder that this line of the report takes off the search path, or NULL. */
static const char *dropped_folder(struct ce_arena *arena, const char *line)
{
    static const char *const forms[][2] = {
        {"ignoring nonexistent directory \"", "\""},
        {"ignoring duplicate directory \"", "\""},
        {"cc1plus: warning: ", ": not a directory"},
    };
    for (size_t i = 0; i < CE_COUNT(forms); i++) {
        const char *rest = ce_after(line, forms[i][0]);
        if (rest && ce_ends_with(rest, forms[i][1]))
            return ce_copy_bytes(arena, rest, strlen(rest) - strlen(forms[i][1]));
    }
    return NULL;
}

/* Clang reports a folder that has several names by the first alone, so the others are taken from
 * its command and its variables. */
static void add_named_folders(const struct ce_job *job, const struct ce_strings *words,
                              struct ce_strings *folders)
{
    static const char *const options[] = {"-I", "-isystem", "-iquote", "-idirafter"};
    struct ce_arena *arena = job->arena;
    for (size_t i = 0; i + 1 < words->count; i++) {
        for (size_t option = 0; option < CE_COUNT(options); option++) {
            const char *joined = ce_after(words->items[i], options[option]);
            if (joined)
                CE_PUSH(arena, folders, *joined ? joined : words->items[i + 1]);
        }
    }
    const struct ce_strings listed =
        ce_words(arena,
                 ce_format(arena, "%s:%s", ce_job_variable(job, "CPATH"),
                           ce_job_variable(job, "CPLUS_INCLUDE_PATH")),
                 ":");
    CE_EACH (folder, &listed)
        CE_PUSH(arena, folders, *folder);
}

static bool inspect(const struct ce_job *job, const struct ce_action *pass,
                    struct ce_host_report *report, struct ce_error *err)
{
    struct ce_arena *arena = job->arena;
    struct ce_strings lines;
    bool listing = false, listed = false, is_clang = false;
    *report = (struct ce_host_report){.implicit_header = "stdc-predef.h"};
    if (!ask(job, pass, "-v", &lines, err))
        return false;
    CE_EACH (each, &lines) {
        const char *line = *each, *rest;
        if ((rest = ce_after(line, "COLLECT_GCC="))) {
            report->driver = rest;
        } else if ((rest = dropped_folder(arena, line))) {
            CE_PUSH(arena, &report->dropped_folders, rest);
        } else if (ce_ends_with(line, "search starts here:")) {
            listing = true;
            report->quote_folders = report->header_folders.count;
        } else if (ce_equal(line, "End of search list.")) {
            listed = listing;
            listing = false;
        } else if (listing) {
            CE_PUSH(arena, &report->header_folders, line + 1);
        } else if (!report->compiler && line[0] == ' ' && strstr(line, " -E ")) {
            is_clang = take_inner_command(arena, line, report);
        } else if (strstr(line, " version ")) {
            CE_PUSH(arena, &report->facts, line);
        }
    }
    if (!listed || !report->compiler || (!report->driver && !is_clang))
        return ce_unknown_host(err);
    if (is_clang) {
        report->driver = report->compiler;
        /* It writes the position of a lambda into __PRETTY_FUNCTION__. */
        report->shows_positions = true;
        add_named_folders(job, &pass->words, &report->dropped_folders);
        return true;
    }
    if (!ask(job, pass, "-print-prog-name=as", &lines, err))
        return false;
    report->assembler = lines.items[lines.count - 1];
    return true;
}

const struct ce_host ce_gnu_host = {
    .is_safe_flag = ce_gnu_is_safe_flag,
    .declare = declare,
    .prelude = prelude,
    .check_prelude = check_prelude,
    .inspect = inspect,
    .as_pass = as_pass,
    .can_hide_folders = can_hide_folders,
    .hiding_folders = hiding_folders,
};
