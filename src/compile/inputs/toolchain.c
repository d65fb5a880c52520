#include "toolchain.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/variables.h"
#include "cudaenv/core/text.h"
#include "state.h"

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

/* Runs the first preprocessor command without its files and macros, and with this option. */
static bool ask_host_compiler(const struct inspection *inspection, const char *question,
                              struct ce_strings *lines, struct ce_error *err)
{
    struct ce_arena *arena = inspection->job->arena;
    const struct ce_strings *given = &ce_plan_find(inspection->plan, CE_TOOL_PREPROCESSOR)->words;
    struct ce_strings environment = ce_variables_copy(arena, &inspection->plan->environment);
    struct ce_strings words = {0};
    for (size_t i = 0; i < given->count; i++) {
        const char *word = given->items[i];
        bool is_macro = ce_after(word, "-D") || ce_after(word, "-U");
        if (ce_equal(word, "-o") || ce_equal(word, "-include") || (is_macro && !word[2]))
            i++;
        else if (!is_macro && !ce_equal(word, inspection->job->call.source))
            CE_PUSH(arena, &words, word);
    }
    CE_PUSH(arena, &words, question);
    CE_PUSH(arena, &words, "/dev/null");
    words.items[0] = ce_find_program(arena, &environment, words.items[0]);
    ce_variables_set(arena, &environment, "LC_ALL", "C");
    struct ce_buf output = {0};
    const struct ce_process process = {
        .arguments = &words, .environment = &environment, .output = &output};
    int status = 1;
    bool ok = !words.items[0] || ce_os_run(&process, &status, err);
    *lines = ce_words(arena, ce_buf_finish(&output, arena), "\n");
    return ok && ((!status && lines->count) || unknown_host_compiler(err));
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
        } else if ((rest = ce_after(line, "ignoring nonexistent directory \"")) && *rest) {
            CE_PUSH(arena, &toolchain->missing_folders,
                    ce_copy_bytes(arena, rest, strlen(rest) - 1));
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
    const char *path = find_program(inspection, host);
    toolchain->is_wrapped |=
        !ce_is_same_file(path, toolchain->is_clang ? inner : driver) || is_script(path);
    return add_file(inspection, inner, "", err);
}

/* The stub includes these when the host compiler reads it, after the preprocessor's passes. */
static bool add_stub_headers(struct inspection *inspection, struct ce_error *err)
{
    static const char *const names[] = {"crt/host_runtime.h", "fatbinary_section.h"};
    CE_EACH (folder, &inspection->toolchain->header_folders) {
        for (size_t i = 0; i < CE_COUNT(names); i++) {
            const char *path = ce_path_join(inspection->job->arena, *folder, names[i]);
            if (ce_type_of(path) == CE_REGULAR && !add_file(inspection, path, "", err))
                return false;
        }
    }
    return true;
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
    return inspect_nvidia(&inspection, err) && inspect_host(&inspection, err);
}
