#include "cudaenv/toolkit/host_compiler.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/glibc.h"
#include "cudaenv/toolkit/managed_gcc.h"
#include "msvc.h"
#include "supported.h"

#include <limits.h>

#define ARM "aarch64"
#define RECORD_ORIGIN "'cudaenv install --host-compiler'"

static const char *const flag_variables[] = {"NVCC_APPEND_FLAGS", "NVCC_PREPEND_FLAGS"};

struct search {
    const struct ce_context *context;
    struct ce_arena *arena;
    const struct ce_toolkit *toolkit;
    const struct ce_strings *environment;
    struct ce_supported_compilers supported;
};

static struct ce_host_compiler result_of(const struct ce_compiler *compiler)
{
    return (struct ce_host_compiler){.path = compiler->path, .name = compiler->name};
}

static const char *problem_of(const struct search *search, const struct ce_compiler *compiler)
{
    return ce_compiler_problem(search->arena, &search->supported, compiler);
}

/* As in nvcc, a folder stands for the g++ in it. The path is NULL when there is no such program. */
static struct ce_compiler identify(const struct search *search, const char *name)
{
    if (strchr(name, '/') && ce_type_of(name) == CE_FOLDER)
        name = ce_path_join(search->arena, name, "g++");
    const char *path = ce_find_program(search->arena, search->environment, name);
    struct ce_error ignored;
    if (!path || !ce_absolute_path(search->arena, path, &path, &ignored))
        return (struct ce_compiler){.processor = ""};
    return ce_compiler_identify(search->arena, search->environment, path);
}

static bool is_better(const struct ce_compiler *candidate, const struct ce_compiler *best)
{
    if (!best->path || candidate->family != best->family)
        return !best->path || candidate->family == CE_GCC;
    return candidate->major > best->major;
}

static struct ce_compiler best_on_path(const struct search *search, const char *processor)
{
    struct ce_compiler best = {0};
    struct ce_compilers all = ce_compilers_on_path(search->arena, search->environment, processor);
    CE_EACH (candidate, &all)
        if (!problem_of(search, candidate) && is_better(candidate, &best))
            best = *candidate;
    return best;
}

static const char *gcc_package(const struct search *search)
{
    unsigned gcc = ce_newest_gcc(&search->supported);
    return gcc == UINT_MAX ? "g++" : ce_format(search->arena, "g++-%u", gcc);
}

static const char *install_command(const struct search *search, const char *compiler)
{
    return ce_format(search->arena, "cudaenv install %s%s --host-compiler %s",
                     ce_version_show(search->toolkit->contents.release).text,
                     search->toolkit->locked ? " --locked" : "", compiler);
}

/* The hint for a compiler that the user chose ends in a command that replaces it. */
static const char *replacement_hint(const struct search *search, const char *origin, bool in_flags)
{
    struct ce_arena *arena = search->arena;
    const char *other =
        ce_glibc_problem(arena, search->toolkit) ? NULL : best_on_path(search, NULL).path;
    if (other && !ce_equal(ce_percent_encode(arena, other, "/+"), other))
        other = ce_format(arena, "'%s'", ce_replace(arena, other, "'", "'\\''"));
    /* nvcc's flags outrank the record, and an adopted toolkit is never installed again. */
    if (in_flags || ce_is_adopted(&search->toolkit->contents))
        return ce_format(arena, "change %s to name %s", origin,
                         other ? other : gcc_package(search));
    const char *command = install_command(search, other ? other : CE_FORCE_INSTALL);
    if (ce_equal(origin, RECORD_ORIGIN))
        return ce_format(arena, "run: %s", command);
    return ce_format(arena, "change %s, or override it for this toolkit with: %s", origin, command);
}

static struct ce_host_compiler take_named(const struct search *search, const char *name,
                                          const char *origin, bool in_flags)
{
    struct ce_arena *arena = search->arena;
    struct ce_host_compiler result;
    if (search->toolkit->contents.platform->windows) {
        result = ce_msvc_choose(arena, search->toolkit, search->environment, name, origin);
        result.in_flags = in_flags;
        return result;
    }
    struct ce_compiler compiler = identify(search, name);
    const char *problem;
    if (!compiler.path)
        problem = ce_format(arena, "there is no program %s", name);
    else if (!ce_is_cxx_compiler(arena, search->environment, &compiler))
        problem = ce_format(arena, "%s is no C++ compiler", compiler.path);
    else
        problem = problem_of(search, &compiler);
    result = result_of(&compiler);
    result.in_flags = in_flags;
    if (problem) {
        result.problem = ce_format(arena, "%s (chosen by %s)", problem, origin);
        result.hint = replacement_hint(search, origin, in_flags);
    }
    return result;
}

static struct ce_host_compiler take_managed(const struct search *search)
{
    const char *path = ce_managed_gcc_path(search->context, search->toolkit);
    if (path)
        return take_named(search, path, RECORD_ORIGIN, false);
    return (struct ce_host_compiler){
        .problem = "the gcc that this toolkit is set to use is not installed",
        .hint = ce_format(search->arena, "run: %s", install_command(search, CE_FORCE_INSTALL))};
}

/* By default, nvcc compiles with "gcc" and links with "g++". */
static struct ce_host_compiler choose_freely(const struct search *search)
{
    struct ce_arena *arena = search->arena;
    struct ce_compiler usual = {0}, other = {0};
    if (ce_find_program(arena, search->environment, "g++"))
        usual = identify(search, "gcc");
    const char *problem = usual.path ? problem_of(search, &usual) : "there is no g++ on PATH";
    const char *glibc_problem = ce_glibc_problem(arena, search->toolkit);
    if (glibc_problem)
        problem = glibc_problem;
    else if (problem)
        other = best_on_path(search, NULL);
    const char *managed =
        problem && !other.path ? ce_managed_gcc_path(search->context, search->toolkit) : NULL;
    if (managed)
        other = identify(search, managed);
    if (other.path)
        return result_of(&other);

    struct ce_host_compiler result = result_of(&usual);
    result.is_default = true;
    result.problem = problem;
    if (problem)
        result.hint = ce_format(arena, "run '%s'%s%s", install_command(search, "install"),
                                glibc_problem ? "" : ", or install ",
                                glibc_problem ? "" : gcc_package(search));
    return result;
}

struct ce_host_compiler ce_host_compiler_choose(const struct ce_context *context,
                                                const struct ce_toolkit *toolkit,
                                                const struct ce_strings *environment)
{
    static const char *const variables[] = {"CUDAHOSTCXX", "NVCC_CCBIN"};
    struct ce_arena *arena = context->arena;
    struct search search = {context, arena, toolkit, environment,
                            ce_supported_compilers_read(arena, toolkit)};
    for (size_t i = 0; i < CE_COUNT(flag_variables); i++) {
        const char *name =
            ce_compiler_in_flags(arena, ce_variables_get(environment, flag_variables[i]));
        if (name)
            return take_named(&search, name, flag_variables[i], true);
    }
    if (toolkit->host_compiler && ce_equal(toolkit->host_compiler, CE_FORCE_INSTALL))
        return take_managed(&search);
    if (toolkit->host_compiler)
        return take_named(&search, toolkit->host_compiler, RECORD_ORIGIN, false);
    for (size_t i = 0; i < CE_COUNT(variables); i++) {
        const char *name = ce_variables_get(environment, variables[i]);
        if (name && *name)
            return take_named(&search, name, variables[i], false);
    }
    if (toolkit->contents.platform->windows)
        return ce_msvc_choose(arena, toolkit, environment, NULL, NULL);
    return choose_freely(&search);
}

/* Running "gcc -v" takes a good part of an activation's time. On Debian and Ubuntu, gcc is a link
 * to a name that has its version, such as x86_64-linux-gnu-gcc-12. */
bool ce_default_compiler_is_certain(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                                    const struct ce_strings *environment)
{
    static const char *const choosing[] = {"NVCC_APPEND_FLAGS", "NVCC_PREPEND_FLAGS", "CUDAHOSTCXX",
                                           "NVCC_CCBIN"};
    for (size_t i = 0; i < CE_COUNT(choosing); i++)
        if (ce_variables_get(environment, choosing[i]))
            return false;
    const char *gcc = ce_find_program(arena, environment, "gcc");
    struct ce_error ignored;
    if (toolkit->host_compiler || !gcc || !ce_os_real_path(arena, gcc, &gcc, &ignored))
        return false;
    const char *ending = strstr(ce_path_name(gcc), "-linux-gnu-gcc-");
    uint64_t major;
    if (!ending || !ce_parse_u64(ending + strlen("-linux-gnu-gcc-"), &major))
        return false;
    struct ce_supported_compilers supported = ce_supported_compilers_read(arena, toolkit);
    return major <= ce_newest_gcc(&supported) && !ce_glibc_problem(arena, toolkit) &&
           ce_find_program(arena, environment, "g++");
}

static struct ce_host_compiler take_named_cross(const struct search *search,
                                                const struct ce_compiler *compiler,
                                                const char *origin)
{
    struct ce_host_compiler result = result_of(compiler);
    const char *problem = ce_equal(compiler->processor, ARM)
                              ? problem_of(search, compiler)
                              : "the host compiler does not build for " ARM;
    if (problem) {
        result.problem = ce_format(search->arena, "%s (chosen by %s)", problem, origin);
        result.hint = ce_format(search->arena, "change %s", origin);
    }
    return result;
}

struct ce_host_compiler ce_cross_compiler_choose(const struct ce_context *context,
                                                 const struct ce_toolkit *toolkit,
                                                 const struct ce_strings *environment)
{
    static const char *const variables[] = {"CUDAHOSTCXX", "NVCC_CCBIN", "CXX"};
    struct ce_arena *arena = context->arena;
    struct search search = {context, arena, toolkit, environment,
                            ce_supported_compilers_read(arena, toolkit)};
    for (size_t i = 0; i < CE_COUNT(flag_variables); i++) {
        const char *name =
            ce_compiler_in_flags(arena, ce_variables_get(environment, flag_variables[i]));
        if (!name)
            continue;
        struct ce_compiler compiler = identify(&search, name);
        struct ce_host_compiler result = take_named_cross(&search, &compiler, flag_variables[i]);
        result.in_flags = true;
        return result;
    }
    /* A native compiler in these variables is meant for native builds, and is passed over. */
    for (size_t i = 0; i < CE_COUNT(variables); i++) {
        const char *name = ce_variables_get(environment, variables[i]);
        struct ce_compiler compiler = identify(&search, name ? name : "");
        if (ce_equal(compiler.processor, ARM))
            return take_named_cross(&search, &compiler, variables[i]);
    }
    struct ce_compiler best = best_on_path(&search, ARM);
    if (best.path)
        return result_of(&best);
    return (struct ce_host_compiler){
        .problem = ce_format(arena, "there is no g++ for " ARM " on PATH that CUDA %s accepts",
                             ce_version_show(toolkit->contents.release).text),
        .hint = ce_format(
            arena, "install one, such as Debian's %s-aarch64-linux-gnu, or name one in CUDAHOSTCXX",
            gcc_package(&search))};
}

bool ce_host_compiler_find(struct ce_arena *arena, const struct ce_strings *environment,
                           const char *name, const char **path, struct ce_error *err)
{
    const char *found = ce_find_program(arena, environment, name);
    if (!found)
        return ce_fail(err, CE_USAGE, "there is no program '%s'", name);
    if (!ce_absolute_path(arena, found, path, err))
        return false;
    if (ce_platform_native()->windows)
        return ce_equal(ce_lower(arena, ce_path_name(*path)), "cl.exe") ||
               ce_fail(err, CE_USAGE,
                       "%s is not cl.exe, the only compiler that nvcc takes on Windows", *path);
    struct ce_compiler compiler = ce_compiler_identify(arena, environment, *path);
    return ce_is_cxx_compiler(arena, environment, &compiler) ||
           ce_fail(err, CE_USAGE, "%s is no C++ compiler", *path);
}
