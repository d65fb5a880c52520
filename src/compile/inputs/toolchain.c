#include "toolchain.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

struct inspection {
    const struct ce_job *job;
    const struct ce_plan *plan;
    struct ce_toolchain *toolchain;
    struct ce_buf fields; /* These make up the digest that is being worked out. */
};

bool ce_toolchain_check_environment(const struct ce_strings *environment, struct ce_error *err)
{
    static const char *const names[] = {
        "CUDAFE_FLAGS",        "NVVM_FLAGS",          "OCG_FLAGS",         "PTXAS_FLAGS",
        "DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES", "GCC_COMPARE_DEBUG", "CCC_OVERRIDE_OPTIONS",
    };
    for (size_t i = 0; i < CE_COUNT(names); i++) {
        const char *value = ce_variables_get(environment, names[i]);
        if (value && *value)
            return ce_fail(err, CE_UNSUPPORTED, "the variable %s", names[i]);
    }
    return true;
}

void ce_toolchain_put_environment(const struct ce_job *job, struct ce_buf *fields)
{
    static const char *const prefixes[] = {"NV_NVVM", "LIBNVVM_", "NVVM_", "PTXAS_", "EDG_"};
    struct ce_strings found = {0};
    CE_EACH (variable, &job->environment)
        for (size_t i = 0; i < CE_COUNT(prefixes); i++)
            if (ce_after(*variable, prefixes[i]))
                CE_PUSH(job->arena, &found, *variable);
    ce_strings_sort(&found);
    ce_put_text(fields, ce_join(job->arena, &found, "\n"));
}

static bool unknown_host_compiler(struct ce_error *err)
{
    return ce_fail(err, CE_UNSUPPORTED, "a host compiler that is not recognised");
}

static bool add_file(struct inspection *inspection, const char *path, const char *program,
                     struct ce_error *err)
{
    struct ce_input input = {.path = path, .type = CE_REGULAR, .is_read = true, .program = program};
    if (!ce_input_digest(inspection->job, path, &input.digest, err))
        return false;
    ce_put_digest(&inspection->fields, &input.digest);
    CE_PUSH(inspection->job->arena, &inspection->toolchain->files, input);
    return true;
}

static const char *find_program(const struct inspection *inspection, const char *name)
{
    return ce_input_find_program(inspection->job, inspection->toolchain->files.program_folders,
                                 name);
}

static bool add_program(struct inspection *inspection, const char *name, struct ce_error *err)
{
    const char *path = find_program(inspection, name);
    if (!path)
        return ce_fail(err, CE_UNSUPPORTED, "a tool that cannot be found");
    return add_file(inspection, ce_resolve_path(inspection->job->arena, path), name, err);
}

static bool inspect_nvidia(struct inspection *inspection, struct ce_error *err)
{
    struct ce_arena *arena = inspection->job->arena;
    const struct ce_plan *plan = inspection->plan;
    const char *called = inspection->job->call.words->items[0];
    const char *bin = ce_variables_get(&plan->environment, "_HERE_");
    const char *libdevice = ce_variables_get(&plan->environment, "NVVMIR_LIBRARY_DIR");
    if (!bin || !libdevice)
        return ce_fail(err, CE_UNSUPPORTED, "an nvcc without its profile");
    const char *nvcc = ce_path_join(arena, bin, "nvcc");
    inspection->toolchain->is_wrapped |= !ce_is_same_file(called, nvcc);
    ce_toolchain_put_environment(inspection->job, &inspection->fields);
    bool ok = add_file(inspection, nvcc, "", err) &&
              add_file(inspection, ce_path_join(arena, bin, "nvcc.profile"), "", err) &&
              add_file(inspection, ce_path_join(arena, libdevice, "libdevice.10.bc"), "", err);
    for (enum ce_tool tool = CE_TOOL_CUDAFE; ok && tool <= CE_TOOL_FATBINARY; tool++)
        if (ce_plan_find(plan, tool))
            ok = add_program(inspection, ce_plan_find(plan, tool)->words.items[0], err);
    inspection->toolchain->nvidia = ce_key_finish(&inspection->fields);
    return ok;
}

static bool run_host_compiler(const struct inspection *inspection, struct ce_strings *words,
                              struct ce_strings *lines, struct ce_error *err)
{
    struct ce_arena *arena = inspection->job->arena;
    struct ce_strings environment = ce_variables_copy(arena, &inspection->plan->environment);
    words->items[0] = ce_find_program(arena, &environment, words->items[0]);
    ce_variables_set(arena, &environment, "LC_ALL", "C");
    struct ce_buf output = {0};
    const struct ce_process process = {
        .arguments = words, .environment = &environment, .output = &output};
    int status = 1;
    bool ok = !words->items[0] || ce_os_run(&process, &status, err);
    *lines = ce_words(arena, ce_buf_finish(&output, arena), "\n");
    return ok && (!status || unknown_host_compiler(err));
}

/* Runs the first preprocessor command with this option, and without its files, its macros and the
 * options that would change the form of the answer. */
static bool ask_host_compiler(const struct inspection *inspection, const char *question,
                              struct ce_strings *lines, struct ce_error *err)
{
    struct ce_arena *arena = inspection->job->arena;
    const struct ce_strings *given = &ce_plan_find(inspection->plan, CE_TOOL_PREPROCESSOR)->words;
    struct ce_strings words = {0};
    for (size_t i = 0; i < given->count; i++) {
        const char *word = given->items[i];
        bool is_macro = ce_after(word, "-D") || ce_after(word, "-U");
        if (ce_equal(word, "-o") || ce_equal(word, "-include") || (is_macro && !word[2]))
            i++;
        else if (!is_macro && !ce_equal(word, inspection->job->call.source) &&
                 !ce_after(word, "-fdiagnostics-") && !ce_equal(word, "-w"))
            CE_PUSH(arena, &words, word);
    }
    CE_PUSH(arena, &words, question);
    CE_PUSH(arena, &words, "/dev/null");
    return run_host_compiler(inspection, &words, lines, err) &&
           (lines->count || unknown_host_compiler(err));
}

/* The driver prints the command that runs the compiler proper, with -march=native expanded. */
static const char *take_inner_command(struct inspection *inspection, const char *line)
{
    struct ce_arena *arena = inspection->job->arena;
    const char *clang = strstr(line, "\" -cc1 "), *end = clang ? clang : strstr(line, " -E ");
    inspection->toolchain->is_clang = clang;
    struct ce_strings words = ce_words(arena, end, " ");
    CE_EACH (word, &words)
        if (!strchr(*word, '/'))
            ce_put_text(&inspection->fields, *word);
    line += strspn(line, " \"");
    return ce_copy_bytes(arena, line, (size_t)(end - line));
}

static bool is_script(const char *path)
{
    struct ce_buf start = {0};
    struct ce_error err;
    bool is_elf =
        ce_read_range(path, 0, 4, &start, &err) && ce_equal(ce_buf_text(&start), "\177ELF");
    ce_buf_free(&start);
    return !is_elf;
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
static void add_named_folders(struct inspection *inspection)
{
    static const char *const options[] = {"-I", "-isystem", "-iquote", "-idirafter"};
    struct ce_arena *arena = inspection->job->arena;
    struct ce_strings *folders = &inspection->toolchain->dropped_folders;
    const struct ce_strings *words = &ce_plan_find(inspection->plan, CE_TOOL_PREPROCESSOR)->words;
    for (size_t i = 0; i + 1 < words->count; i++) {
        for (size_t option = 0; option < CE_COUNT(options); option++) {
            const char *joined = ce_after(words->items[i], options[option]);
            if (joined)
                CE_PUSH(arena, folders, *joined ? joined : words->items[i + 1]);
        }
    }
    const struct ce_strings listed =
        ce_words(arena,
                 ce_format(arena, "%s:%s", ce_job_variable(inspection->job, "CPATH"),
                           ce_job_variable(inspection->job, "CPLUS_INCLUDE_PATH")),
                 ":");
    CE_EACH (folder, &listed)
        CE_PUSH(arena, folders, *folder);
}

/* Reads what the host compiler prints for -v. */
static bool take_report(struct inspection *inspection, const struct ce_strings *lines,
                        const char *host, struct ce_error *err)
{
    struct ce_arena *arena = inspection->job->arena;
    struct ce_toolchain *toolchain = inspection->toolchain;
    const char *driver = NULL, *inner = NULL, *rest;
    bool listing = false, listed = false;
    CE_EACH (each, lines) {
        const char *line = *each;
        if ((rest = ce_after(line, "COLLECT_GCC="))) {
            driver = find_program(inspection, rest);
        } else if ((rest = dropped_folder(arena, line))) {
            CE_PUSH(arena, &toolchain->dropped_folders, rest);
        } else if (ce_ends_with(line, "search starts here:")) {
            listing = true;
            toolchain->quote_folders = toolchain->header_folders.count;
        } else if (ce_equal(line, "End of search list.")) {
            listed = listing;
            listing = false;
        } else if (listing) {
            CE_PUSH(arena, &toolchain->header_folders, line + 1);
        } else if (!inner && line[0] == ' ' && strstr(line, " -E ")) {
            inner = take_inner_command(inspection, line);
        } else if (strstr(line, " version ")) {
            ce_put_text(&inspection->fields, line);
        }
    }
    if (!listed || !inner || (!driver && !toolchain->is_clang))
        return unknown_host_compiler(err);
    if (toolchain->is_clang)
        add_named_folders(inspection);
    const char *path = find_program(inspection, host);
    toolchain->is_wrapped |=
        !ce_is_same_file(path, toolchain->is_clang ? inner : driver) || is_script(path);
    return add_file(inspection, inner, "", err);
}

/* The stub and the embedded fatbin include two headers, which no pass may have read. The host
 * compiler's own command preprocesses those two here, to learn all the files that they lead to. */
static bool add_stub_headers(struct inspection *inspection, struct ce_error *err)
{
    static const char text[] = "#define __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__\n"
                               "#include \"crt/host_runtime.h\"\n"
                               "#include \"fatbinary_section.h\"\n";
    const struct ce_job *job = inspection->job;
    const struct ce_step *step = ce_plan_find(inspection->plan, CE_TOOL_HOST_COMPILER);
    if (!step)
        return true;
    const char *source = ce_path_join(job->arena, inspection->plan->scratch, "stub-headers.cpp");
    const char *output = ce_path_join(job->arena, inspection->plan->scratch, "stub-headers.ii");
    struct ce_strings words = ce_words_with(job->arena, &step->words, "-c", "-E"), said;
    words = ce_words_with(job->arena, &words, step->input, source);
    words = ce_words_with(job->arena, &words, step->outputs.items[0], output);
    CE_PUSH(job->arena, &words, "-dI");
    CE_PUSH(job->arena, &words, "-w");
    struct ce_preprocessed *pass = &inspection->toolchain->stub_headers;
    if (!ce_os_output(source, false, text, strlen(text), err) ||
        !run_host_compiler(inspection, &words, &said, err) ||
        !ce_preprocessed_read(job->arena, output, &job->roots, false, pass, err))
        return false;
    struct ce_map seen = {0};
    bool ok = true;
    CE_EACH (header, &pass->headers) {
        struct ce_digest digest = {0};
        ok = ok && (ce_map_add(&seen, header->path, "") ||
                    ce_input_digest(job, header->path, &digest, err));
        ce_put_digest(&inspection->fields, &digest);
    }
    ce_map_free(&seen);
    return ok;
}

static bool inspect_host(struct inspection *inspection, struct ce_error *err)
{
    const char *host = ce_plan_find(inspection->plan, CE_TOOL_PREPROCESSOR)->words.items[0];
    struct ce_strings report, assembler;
    inspection->fields = ce_key_start("host compiler");
    bool ok = add_program(inspection, host, err) &&
              ask_host_compiler(inspection, "-v", &report, err) &&
              take_report(inspection, &report, host, err) && add_stub_headers(inspection, err);
    if (ok && !inspection->toolchain->is_clang)
        ok = ask_host_compiler(inspection, "-print-prog-name=as", &assembler, err) &&
             add_program(inspection, assembler.items[assembler.count - 1], err);
    inspection->toolchain->host = ce_key_finish(&inspection->fields);
    return ok;
}

static bool take_fingerprint(const struct ce_job *job, const struct ce_toolchain *toolchain,
                             struct ce_digest *digest)
{
    struct ce_view view = {job->arena, job->folder, INT64_MAX, {0}};
    struct ce_fingerprint fingerprint;
    bool ok = ce_inputs_fingerprint(job, &view, &toolchain->files, &fingerprint);
    *digest = fingerprint.digest;
    ce_view_free(&view);
    return ok;
}

bool ce_toolchain_inspect(const struct ce_job *job, const struct ce_plan *plan,
                          struct ce_toolchain *toolchain, struct ce_error *err)
{
    const char *ours = ce_variables_get(&job->environment, "PATH");
    const char *nvccs = ce_variables_get(&plan->environment, "PATH");
    if (!ours || !nvccs || !ce_ends_with(nvccs, ours))
        return ce_fail(err, CE_UNSUPPORTED, "a PATH that is unset or that nvcc replaces");
    *toolchain = (struct ce_toolchain){
        .files.program_folders = ce_copy_bytes(job->arena, nvccs, strlen(nvccs) - strlen(ours))};
    struct inspection inspection = {job, plan, toolchain, ce_key_start("NVIDIA's tools")};
    return inspect_nvidia(&inspection, err) && inspect_host(&inspection, err) &&
           (take_fingerprint(job, toolchain, &toolchain->fingerprint) ||
            ce_fail(err, CE_UNSUPPORTED, "a tool that changed during the compile"));
}

bool ce_toolchain_is_unchanged(const struct ce_job *job, const struct ce_toolchain *toolchain)
{
    struct ce_digest now;
    return take_fingerprint(job, toolchain, &now) && ce_digest_equal(&now, &toolchain->fingerprint);
}
