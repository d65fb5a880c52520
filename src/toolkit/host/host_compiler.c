#include "cudaenv/toolkit/host_compiler.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/variables.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/glibc.h"
#include "cudaenv/toolkit/managed_gcc.h"
#include "msvc.h"
#include "supported.h"

#include <limits.h>

struct search {
    const struct ce_context *context;
    struct ce_arena *arena;
    const struct ce_toolkit *toolkit;
    struct ce_strings environment;
    struct ce_supported_compilers supported;
};

bool ce_build_compiler_name(const struct ce_context *context, const char **name,
                            struct ce_error *err)
{
    static const char *const variables[] = {"CUDAHOSTCXX", "CC", "CXX"};
    struct ce_strings environment = ce_os_environment(context->arena);
    const char *command = ce_platform_native()->windows ? "cl" : "c++";
    for (size_t i = 0; i < CE_COUNT(variables); i++)
        command = ce_os_variable(variables[i]) ? ce_os_variable(variables[i]) : command;
    /* It may have a launcher such as ccache before it, and flags after it. */
    struct ce_strings words =
        ce_words(context->arena, command, ce_os_executable(context->arena, command) ? "" : " \t");
    CE_EACH (word, &words) {
        const char *path = ce_find_program(context->arena, &environment, *word);
        struct ce_compiler compiler = path
                                          ? ce_compiler_identify(context->arena, &environment, path)
                                          : (struct ce_compiler){0};
        if (compiler.family != CE_UNKNOWN_FAMILY) {
            *name = ce_replace(context->arena, compiler.name, " ", "-");
            return true;
        }
    }
    const char *msvc =
        ce_platform_native()->windows ? ce_msvc_name(context->arena, &environment) : NULL;
    if (msvc) {
        *name = ce_replace(context->arena, msvc, " ", "-");
        return true;
    }
    ce_error_set(err, CE_FAILED, "'%s' is no compiler that tells its version", command);
    return ce_hint(err, "set CXX, which comes before CC and CUDAHOSTCXX, to the build's compiler");
}

static struct ce_host_compiler conclude(struct search *search, const struct ce_compiler *compiler,
                                        const char *problem)
{
    unsigned gcc = ce_newest_gcc(&search->supported);
    const char *package = gcc == UINT_MAX ? "g++" : ce_format(search->arena, "g++-%u", gcc);
    const char *hint =
        ce_format(search->arena, "run 'cudaenv install %s --host-compiler install'%s",
                  ce_version_show(search->toolkit->contents.release).text,
                  ce_glibc_problem(search->arena, search->toolkit)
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
    struct ce_compiler compiler =
        path ? ce_compiler_identify(search->arena, &search->environment, path)
             : (struct ce_compiler){0};
    const char *problem = path ? ce_compiler_problem(search->arena, &search->supported, &compiler)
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

static bool is_better(const struct ce_compiler *candidate, const struct ce_compiler *best)
{
    if (!best->path || candidate->family != best->family)
        return !best->path || candidate->family == CE_GCC;
    return candidate->major > best->major;
}

static struct ce_compiler best_on_path(struct search *search)
{
    struct ce_compiler best = {0};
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
            struct ce_compiler candidate = ce_compiler_identify(
                search->arena, &search->environment, ce_path_join(search->arena, *folder, *name));
            if (candidate.family != CE_UNKNOWN_FAMILY)
                CE_PUSH(search->arena, &tried, *name);
            if (candidate.family != CE_UNKNOWN_FAMILY &&
                !ce_compiler_problem(search->arena, &search->supported, &candidate) &&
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
    struct ce_compiler usual = {0};
    const char *problem = "there is no g++ on PATH";
    if (gcc && ce_find_program(search->arena, &search->environment, "g++")) {
        usual = ce_compiler_identify(search->arena, &search->environment, gcc);
        problem = ce_compiler_problem(search->arena, &search->supported, &usual);
    }
    const char *glibc = ce_glibc_problem(search->arena, search->toolkit);
    struct ce_compiler other = problem && !glibc ? best_on_path(search) : (struct ce_compiler){0};
    problem = glibc ? glibc : problem;
    const char *own =
        problem && !other.path ? ce_managed_gcc_path(search->context, search->toolkit) : NULL;
    if (own)
        other = ce_compiler_identify(search->arena, &search->environment, own);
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
    struct search search = {context, context->arena, toolkit, *environment,
                            ce_supported_compilers_read(context->arena, toolkit)};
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
