#include "cudaenv/toolkit/host_compiler.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/variables.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/managed_gcc.h"
#include "msvc.h"

#include <limits.h>
#include <stdlib.h>

enum family {
    UNKNOWN,
    GCC,
    CLANG
};

struct compiler {
    const char *path;
    enum family family;
    unsigned major;
    unsigned minor;
    const char *name;
};

struct search {
    const struct ce_context *context;
    struct ce_arena *arena;
    const struct ce_toolkit *toolkit;
    struct ce_strings environment;
    unsigned newest[3]; /* the newest major version that nvcc accepts of each family */
};

static unsigned number_at(const char *text)
{
    return (unsigned)strtoul(text, NULL, 10);
}

/* The conditions are read, not the messages: 12.2's message and its condition disagree. */
static void read_limits(struct search *search)
{
    const char *text,
        *path = ce_path_join(search->arena, search->toolkit->root, "include/crt/host_config.h");
    struct ce_error ignored;
    search->newest[UNKNOWN] = search->newest[GCC] = search->newest[CLANG] = UINT_MAX;
    if (!ce_read_text(search->arena, path, CE_MIB, &text, &ignored))
        return;
    struct ce_strings lines = ce_words(search->arena, text, "\r\n");
    CE_EACH (line, &lines) {
        const char *gcc = ce_after(*line, "#if __GNUC__ > "),
                   *clang = ce_after(*line, "#if (__clang_major__ >= ");
        if (gcc)
            search->newest[GCC] = number_at(gcc);
        /* The lines before this one are about vendors' own builds of clang. */
        if (clang && strstr(clang, "||"))
            search->newest[CLANG] = number_at(clang) - 1;
    }
}

static struct compiler identify(struct search *search, const char *path)
{
    struct compiler compiler = {.path = path, .name = path};
    struct ce_strings arguments = {0};
    struct ce_buf output = {0};
    struct ce_error ignored;
    int status;
    CE_PUSH(search->arena, &arguments, path);
    CE_PUSH(search->arena, &arguments, "-v");
    ce_os_run(&(struct ce_process){.arguments = &arguments,
                                   .environment = &search->environment,
                                   .output = &output,
                                   .timeout_seconds = 20},
              &status, &ignored);
    const char *text = ce_buf_finish(&output, search->arena);
    const char *clang = strstr(text, "clang version "),
               *found = clang ? clang : strstr(text, "gcc version ");
    if (found) {
        const char *version = strstr(found, "version ") + strlen("version "),
                   *dot = strchr(version, '.');
        compiler.family = clang ? CLANG : GCC;
        compiler.major = number_at(version);
        compiler.minor = dot ? number_at(dot + 1) : 0;
        compiler.name = ce_format(search->arena, "%s %.*s", clang ? "clang" : "gcc",
                                  (int)strspn(version, "0123456789."), version);
    }
    return compiler;
}

bool ce_build_compiler_name(const struct ce_context *context, const char **name,
                            struct ce_error *err)
{
    static const char *const variables[] = {"CUDAHOSTCXX", "CC", "CXX"};
    struct search search = {.arena = context->arena,
                            .environment = ce_os_environment(context->arena)};
    const char *command = ce_platform_native()->windows ? "cl" : "c++";
    ce_variables_set(context->arena, &search.environment, "LC_ALL", "C");
    for (size_t i = 0; i < CE_COUNT(variables); i++)
        command = ce_os_variable(variables[i]) ? ce_os_variable(variables[i]) : command;
    /* It may have a launcher such as ccache before it, and flags after it. */
    struct ce_strings words =
        ce_words(context->arena, command, ce_os_executable(context->arena, command) ? "" : " \t");
    CE_EACH (word, &words) {
        const char *path = ce_find_program(context->arena, &search.environment, *word);
        struct compiler compiler = path ? identify(&search, path) : (struct compiler){0};
        if (compiler.family != UNKNOWN) {
            *name = ce_replace(context->arena, compiler.name, " ", "-");
            return true;
        }
    }
    const char *msvc =
        ce_platform_native()->windows ? ce_msvc_name(context->arena, &search.environment) : NULL;
    if (msvc) {
        *name = ce_replace(context->arena, msvc, " ", "-");
        return true;
    }
    ce_error_set(err, CE_FAILED, "'%s' is no compiler that tells its version", command);
    return ce_hint(err, "set CXX, which comes before CC and CUDAHOSTCXX, to the build's compiler");
}

/* Before 11.6, nvcc passes gcc 11.2 and later through its check and then fails in <functional>. */
static bool breaks_on_gcc_11(const struct search *search)
{
    return ce_version_compare(search->toolkit->contents.release, (struct ce_version){{11, 6}, 2}) <
           0;
}

/* Why the toolkit cannot use the compiler, or NULL. One that we cannot identify is left to nvcc. */
static const char *objection(struct search *search, const struct compiler *compiler)
{
    struct ce_version_text release = ce_version_show(search->toolkit->contents.release);
    if (compiler->major > search->newest[compiler->family])
        return ce_format(search->arena, "CUDA %s accepts %s up to %u, not %s", release.text,
                         compiler->family == GCC ? "gcc" : "clang",
                         search->newest[compiler->family], compiler->name);
    if (compiler->family == GCC && compiler->major == 11 && compiler->minor >= 2 &&
        breaks_on_gcc_11(search))
        return ce_format(search->arena, "CUDA %s cannot compile the <functional> of %s",
                         release.text, compiler->name);
    return NULL;
}

static unsigned newest_gcc(const struct search *search)
{
    return CE_MIN(search->newest[GCC], breaks_on_gcc_11(search) ? 10 : UINT_MAX);
}

unsigned ce_newest_gcc(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    struct search search = {.arena = arena, .toolkit = toolkit};
    read_limits(&search);
    return newest_gcc(&search);
}

static struct ce_host_compiler conclude(struct search *search, const struct compiler *compiler,
                                        const char *problem)
{
    unsigned gcc = newest_gcc(search);
    const char *package = gcc == UINT_MAX ? "g++" : ce_format(search->arena, "g++-%u", gcc);
    const char *hint =
        ce_format(search->arena, "run 'cudaenv install %s --host-compiler install'%s",
                  ce_version_show(search->toolkit->contents.release).text,
                  ce_glibc_objection(search->arena, search->toolkit)
                      ? ""
                      : ce_format(search->arena, ", or install %s", package));
    return (struct ce_host_compiler){.path = compiler->path,
                                     .name = compiler->name,
                                     .problem = problem,
                                     .hint = problem ? hint : NULL};
}

static const char *compiler_in_flags(struct search *search, const char *variable)
{
    const char *flags = ce_variables_get(&search->environment, variable);
    struct ce_strings parts = ce_split(search->arena, flags ? flags : "", '"'), words = {0};
    for (size_t i = 0; i < parts.count; i++) {
        struct ce_strings more = ce_words(search->arena, parts.items[i], i % 2 ? "" : " \t=");
        CE_EACH (word, &more)
            CE_PUSH(search->arena, &words, *word);
    }
    for (size_t i = 0; i + 1 < words.count; i++)
        if (ce_equal(words.items[i], "-ccbin") || ce_equal(words.items[i], "--compiler-bindir"))
            return words.items[i + 1];
    return NULL;
}

static struct ce_host_compiler take_users(struct search *search, const char *name,
                                          const char *origin)
{
    if (search->toolkit->contents.platform->windows)
        return ce_msvc_choose(search->arena, search->toolkit, &search->environment, name, origin);
    if (ce_type_of(name) == CE_FOLDER)
        name = ce_path_join(search->arena, name, "g++");
    const char *path = ce_find_program(search->arena, &search->environment, name);
    struct compiler compiler = path ? identify(search, path) : (struct compiler){0};
    const char *problem = path ? objection(search, &compiler)
                               : ce_format(search->arena, "there is no program %s", name);
    struct ce_host_compiler result =
        conclude(search, &compiler,
                 problem ? ce_format(search->arena, "%s (chosen by %s)", problem, origin) : NULL);
    if (problem)
        result.hint = ce_format(search->arena, "change %s", origin);
    return result;
}

static bool is_compiler_name(const char *name)
{
    const char *rest = ce_after(name, "g++");
    if (!rest)
        rest = ce_after(name, "clang++");
    return rest && strspn(rest, "-.0123456789") == strlen(rest);
}

static bool is_better(const struct compiler *candidate, const struct compiler *best)
{
    if (!best->path || candidate->family != best->family)
        return !best->path || candidate->family == GCC;
    return candidate->major > best->major;
}

static struct compiler best_on_path(struct search *search)
{
    struct compiler best = {0};
    struct ce_strings folders = ce_variables_path(search->arena, &search->environment), names,
                      tried = {0};
    struct ce_error ignored;
    CE_EACH (folder, &folders) {
        if (!ce_os_is_absolute(*folder) ||
            !ce_list_folder(search->arena, *folder, &names, &ignored))
            continue;
        CE_EACH (name, &names) {
            /* A plain g++ differs from folder to folder; a numbered one does not. */
            if (!is_compiler_name(*name) ||
                (!ce_ends_with(*name, "++") && ce_strings_has(&tried, *name)))
                continue;
            struct compiler candidate =
                identify(search, ce_path_join(search->arena, *folder, *name));
            if (candidate.family != UNKNOWN)
                CE_PUSH(search->arena, &tried, *name);
            if (candidate.family != UNKNOWN && !objection(search, &candidate) &&
                is_better(&candidate, &best))
                best = candidate;
        }
    }
    return best;
}

/* nvcc compiles with "gcc" and links with "g++". */
static struct ce_host_compiler choose_freely(struct search *search)
{
    const char *gcc = ce_find_program(search->arena, &search->environment, "gcc");
    struct compiler usual = {0};
    const char *problem = "there is no g++ on PATH";
    if (gcc && ce_find_program(search->arena, &search->environment, "g++")) {
        usual = identify(search, gcc);
        problem = objection(search, &usual);
    }
    const char *glibc = ce_glibc_objection(search->arena, search->toolkit);
    struct compiler other = problem && !glibc ? best_on_path(search) : (struct compiler){0};
    problem = glibc ? glibc : problem;
    const char *own =
        problem && !other.path ? ce_managed_gcc_path(search->context, search->toolkit) : NULL;
    if (own)
        other = identify(search, own);
    if (other.path)
        return conclude(search, &other, NULL);
    struct ce_host_compiler result = conclude(search, &usual, problem);
    result.is_default = true;
    return result;
}

struct ce_host_compiler ce_host_compiler_choose(const struct ce_context *context,
                                                const struct ce_toolkit *toolkit,
                                                const struct ce_strings *environment)
{
    static const char *const flags[] = {"NVCC_APPEND_FLAGS", "NVCC_PREPEND_FLAGS"};
    static const char *const variables[] = {"CUDAHOSTCXX", "NVCC_CCBIN"};
    struct search search = {
        context, context->arena, toolkit, ce_variables_copy(context->arena, environment), {0}};
    ce_variables_set(context->arena, &search.environment, "LC_ALL", "C");
    read_limits(&search);
    for (size_t i = 0; i < CE_COUNT(flags); i++) {
        const char *name = compiler_in_flags(&search, flags[i]);
        if (name) {
            struct ce_host_compiler result = take_users(&search, name, flags[i]);
            result.in_flags = true;
            return result;
        }
    }
    if (toolkit->host_compiler)
        return take_users(&search, toolkit->host_compiler, "'cudaenv install --host-compiler'");
    for (size_t i = 0; i < CE_COUNT(variables); i++) {
        const char *name = ce_variables_get(environment, variables[i]);
        if (name && *name)
            return take_users(&search, name, variables[i]);
    }
    return toolkit->contents.platform->windows
               ? ce_msvc_choose(context->arena, toolkit, environment, NULL, NULL)
               : choose_freely(&search);
}
