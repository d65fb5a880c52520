#include "toolchain.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

struct inspection {
    const struct ce_job *job;
    const struct ce_graph *graph;
    struct ce_toolchain *toolchain;
    struct ce_key_fields key; /* This makes up the digest that is being worked out. */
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

bool ce_is_tool_variable(const char *variable)
{
    static const char *const prefixes[] = {"NV_NVVM", "LIBNVVM_", "NVVM_", "PTXAS_", "EDG_"};
    for (size_t i = 0; i < CE_COUNT(prefixes); i++)
        if (ce_after(variable, prefixes[i]))
            return true;
    return false;
}

void ce_key_add_tool_variables(struct ce_key_fields *key, const struct ce_job *job)
{
    struct ce_strings found = {0};
    CE_EACH (variable, &job->environment)
        if (ce_is_tool_variable(*variable))
            CE_PUSH(job->arena, &found, *variable);
    ce_strings_sort(&found);
    CE_EACH (variable, &found)
        ce_key_add_text(key, "variable", *variable);
}

static bool add_file(struct inspection *inspection, const char *path, const char *program,
                     struct ce_error *err)
{
    struct ce_input input = {.path = path, .type = CE_REGULAR, .is_read = true, .program = program};
    if (!ce_input_digest(inspection->job, path, &input.digest, err))
        return false;
    ce_key_add_digest(&inspection->key, "file", &input.digest);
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

static bool is_script(const char *path)
{
    struct ce_buf start = {0};
    struct ce_error err;
    bool is_elf =
        ce_read_range(path, 0, 4, &start, &err) && ce_equal(ce_buf_text(&start), "\177ELF");
    ce_buf_free(&start);
    return !is_elf;
}

static bool inspect_nvidia(struct inspection *inspection, struct ce_error *err)
{
    struct ce_arena *arena = inspection->job->arena;
    const struct ce_graph *graph = inspection->graph;
    const char *called = inspection->job->call.words->items[0];
    const char *bin = ce_variables_get(&graph->environment, "_HERE_");
    const char *libdevice = ce_variables_get(&graph->environment, "NVVMIR_LIBRARY_DIR");
    if (!bin || !libdevice)
        return ce_fail(err, CE_UNSUPPORTED, "an nvcc without its profile");
    /* nvcc may have been renamed, to make room for a script. */
    const char *nvcc = ce_path_join(arena, bin, ce_path_name(called));
    if (!ce_is_same_file(called, nvcc))
        nvcc = ce_path_join(arena, bin, "nvcc");
    inspection->toolchain->is_wrapped |= !ce_is_same_file(called, nvcc) || is_script(called);
    inspection->key = ce_key_start("NVIDIA's tools");
    ce_key_add_tool_variables(&inspection->key, inspection->job);
    bool ok = add_file(inspection, nvcc, "", err) &&
              add_file(inspection, ce_path_join(arena, bin, "nvcc.profile"), "", err) &&
              add_file(inspection, ce_path_join(arena, libdevice, "libdevice.10.bc"), "", err);
    for (enum ce_tool tool = CE_TOOL_CUDAFE; ok && tool <= CE_TOOL_FATBINARY; tool++)
        if (ce_graph_find(graph, tool))
            ok = add_program(inspection, ce_graph_find(graph, tool)->words.items[0], err);
    inspection->toolchain->nvidia = ce_key_finish(&inspection->key);
    return ok;
}

/* The stub and the embedded fatbin include two headers, which no pass may have read. The host
 * compiler's own command preprocesses those two here, to learn all the files that they lead to. */
static bool add_stub_headers(struct inspection *inspection, struct ce_error *err)
{
    static const char text[] = "#define __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__\n"
                               "#include \"crt/host_runtime.h\"\n"
                               "#include \"fatbinary_section.h\"\n";
    const struct ce_job *job = inspection->job;
    const struct ce_graph *graph = inspection->graph;
    const struct ce_action *compile = ce_graph_find(graph, CE_TOOL_HOST_COMPILER);
    if (!compile)
        return true;
    const char *source = ce_path_join(job->arena, graph->scratch, "stub-headers.cpp");
    const char *output = ce_path_join(job->arena, graph->scratch, "stub-headers.ii");
    struct ce_action pass = job->host->as_pass(job->arena, compile, true);
    pass = ce_action_with(job->arena, &pass, compile->inputs.items[0], source);
    pass = ce_action_with(job->arena, &pass, compile->outputs.items[0], output);
    pass.inputs.count = 1;
    pass.tool = CE_TOOL_PREPROCESSOR;
    struct ce_preprocessed *read = &inspection->toolchain->stub_headers;
    if (!ce_os_output(source, false, text, strlen(text), err))
        return false;
    if (!ce_graph_execute(graph, &pass, err))
        return pass.status && ce_unknown_host(err);
    struct ce_map seen = {0};
    /* The compile reads these files itself, so no name in them moves. */
    struct ce_roots roots = {0};
    CE_EACH (root, &job->roots)
        CE_PUSH(job->arena, &roots, (struct ce_root){root->path, false});
    bool ok = ce_preprocessed_read(job->arena, output, &roots, read, err) &&
              job->host->check_prelude(job->arena, compile, read, err);
    if (job->host->prelude(job->arena, compile).headers.count)
        ce_key_add_digest(&inspection->key, "forced headers", &read->tokens);
    CE_EACH (header, &read->headers) {
        struct ce_digest digest = {0};
        ok = ok && (ce_map_add(&seen, header->path, "") ||
                    ce_input_digest(job, header->path, &digest, err));
        ce_key_add_digest(&inspection->key, "stub header", &digest);
    }
    ce_map_free(&seen);
    return ok;
}

static bool take_report(struct inspection *inspection, const char *called, struct ce_error *err)
{
    const struct ce_host_report *report = &inspection->toolchain->report;
    const char *path = find_program(inspection, called);
    const char *driver = find_program(inspection, report->driver);
    if (!driver)
        return ce_unknown_host(err);
    inspection->toolchain->is_wrapped |= !ce_is_same_file(path, driver) || is_script(path);
    CE_EACH (fact, &report->facts)
        ce_key_add_text(&inspection->key, "fact", *fact);
    return add_file(inspection, report->compiler, "", err) &&
           (!report->assembler || add_program(inspection, report->assembler, err));
}

static bool inspect_host(struct inspection *inspection, struct ce_error *err)
{
    const struct ce_job *job = inspection->job;
    const struct ce_action *pass = ce_graph_find(inspection->graph, CE_TOOL_PREPROCESSOR);
    const char *called = pass->words.items[0];
    inspection->key = ce_key_start("host compiler");
    bool ok = add_program(inspection, called, err) &&
              job->host->inspect(job, pass, &inspection->toolchain->report, err) &&
              take_report(inspection, called, err) && add_stub_headers(inspection, err);
    inspection->toolchain->host = ce_key_finish(&inspection->key);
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

bool ce_toolchain_inspect(const struct ce_graph *graph, struct ce_toolchain *toolchain,
                          struct ce_error *err)
{
    const struct ce_job *job = graph->job;
    const char *ours = ce_variables_get(&job->environment, "PATH");
    const char *nvccs = ce_variables_get(&graph->environment, "PATH");
    if (!ours || !nvccs || !ce_ends_with(nvccs, ours))
        return ce_fail(err, CE_UNSUPPORTED, "a PATH that is unset or that nvcc replaces");
    *toolchain = (struct ce_toolchain){
        .files.program_folders = ce_copy_bytes(job->arena, nvccs, strlen(nvccs) - strlen(ours))};
    struct inspection inspection = {.job = job, .graph = graph, .toolchain = toolchain};
    return inspect_nvidia(&inspection, err) && inspect_host(&inspection, err) &&
           (take_fingerprint(job, toolchain, &toolchain->fingerprint) ||
            ce_fail(err, CE_UNSUPPORTED, "a tool that changed during the compile"));
}

/* An object takes all four tools, so with those a step has the keys that it has in such a graph. */
bool ce_toolchain_inspect_nvidia(const struct ce_graph *graph, struct ce_toolchain *toolchain,
                                 struct ce_error *err)
{
    static const char *const paths[] = {"cudafe++", "../nvvm/bin/cicc", "ptxas", "fatbinary"};
    const struct ce_job *job = graph->job;
    const char *bin = ce_path_parent(job->arena, job->call.words->items[0]);
    struct ce_graph tools = {.job = job, .environment = graph->environment};
    for (enum ce_tool tool = CE_TOOL_CUDAFE; tool <= CE_TOOL_FATBINARY; tool++) {
        struct ce_action action = {.tool = tool};
        CE_PUSH(job->arena, &action.words,
                ce_path_join(job->arena, bin, paths[tool - CE_TOOL_CUDAFE]));
        CE_PUSH(job->arena, &tools.actions, action);
    }
    *toolchain = (struct ce_toolchain){.files.program_folders = ""};
    struct inspection inspection = {.job = job, .graph = &tools, .toolchain = toolchain};
    const struct ce_action *own = &graph->actions.items[graph->actions.count - 1];
    if (!ce_is_same_file(
            find_program(&inspection, own->words.items[0]),
            find_program(&inspection, ce_graph_find(&tools, own->tool)->words.items[0])))
        return ce_fail(err, CE_UNSUPPORTED, "a tool of another toolkit");
    return inspect_nvidia(&inspection, err) &&
           (take_fingerprint(job, toolchain, &toolchain->fingerprint) ||
            ce_fail(err, CE_UNSUPPORTED, "a tool that changed during the compile"));
}

bool ce_toolchain_is_unchanged(const struct ce_job *job, const struct ce_toolchain *toolchain)
{
    struct ce_digest now;
    return take_fingerprint(job, toolchain, &now) && ce_digest_equal(&now, &toolchain->fingerprint);
}
