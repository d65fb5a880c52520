#include "host_compiler.h"

#include "compilers.h"
#include "cudaenv/base/environment.h"
#include "cudaenv/core/text.h"
#include "msvc.h"
#include "toolkit/home/home.h"
#include "toolkit/home/projects.h"
#include "toolkit/source/conda.h"

#include <limits.h>

/* conda writes the folder's name into its files, so a compiler cannot be staged and renamed. This
 * file is written last, and marks a complete one. */
#define COMPLETE_MARKER ".cudaenv-whole"
/* This is the newest gcc to install, even for a toolkit that accepts a later one. */
#define NEWEST_GCC 14

static unsigned gcc_for(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    struct ce_supported_compilers supported = ce_supported_compilers_read(arena, toolkit);
    return CE_MIN(ce_newest_gcc(&supported), NEWEST_GCC);
}

/* From 12.8 on, the libraries need symbols of glibc 2.27. */
static const char *glibc_for(const struct ce_toolkit *toolkit)
{
    return ce_version_before(toolkit->contents.release, 12, 8) ? "2.17" : "2.28";
}

static bool is_arm(const struct ce_toolkit *toolkit)
{
    const char *name = toolkit->contents.platform->name;
    return ce_equal(name, "linux-sbsa") || ce_equal(name, "linux-aarch64");
}

const char *ce_managed_gcc_name(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    return ce_format(arena, "%s-gcc-%u-glibc-%s", toolkit->contents.platform->name,
                     gcc_for(arena, toolkit), glibc_for(toolkit));
}

static const char *prefix_in(struct ce_arena *arena, const char *home,
                             const struct ce_toolkit *toolkit)
{
    return ce_format(arena, "%s/" CE_COMPILERS_FOLDER "/%s", home,
                     ce_managed_gcc_name(arena, toolkit));
}

const char *ce_managed_gcc_path(const struct ce_context *context, const struct ce_toolkit *toolkit)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings homes = ce_homes(context);
    CE_EACH (home, &homes) {
        const char *prefix = prefix_in(arena, *home, toolkit);
        if (ce_type_of(ce_path_join(arena, prefix, COMPLETE_MARKER)) != CE_ABSENT)
            return ce_os_executable(arena, ce_format(arena, "%s/bin/%s-conda-linux-gnu-g++", prefix,
                                                     is_arm(toolkit) ? "aarch64" : "x86_64"));
    }
    return NULL;
}

static bool create_managed_gcc(const struct ce_context *context, struct ce_home_session *session,
                               const struct ce_toolkit *toolkit, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *prefix = prefix_in(arena, context->home, toolkit),
               *system = is_arm(toolkit) ? "linux-aarch64" : "linux-64",
               *packages = ce_home_stage(context, session);
    struct ce_strings wanted =
        ce_words(arena,
                 ce_format(arena, "gxx_impl_%s=%u sysroot_%s=%s", system, gcc_for(arena, toolkit),
                           system, glibc_for(toolkit)),
                 " ");
    ce_log(context, CE_STATUS, "Installing gcc %u with the headers of glibc %s",
           gcc_for(arena, toolkit), glibc_for(toolkit));
    bool mirrored;
    return ce_home_may_replace(context, prefix, err) &&
           ce_home_retire(context, session, prefix, err) && ce_make_parents(prefix, err) &&
           ce_make_folders(packages, err) &&
           ce_conda_gcc_from_mirror(context, toolkit->contents.platform, toolkit->contents.release,
                                    prefix, &mirrored, err) &&
           (mirrored || ce_conda_create(context, prefix, packages, &wanted, err)) &&
           ce_os_flush_volume(prefix, err) &&
           ce_write_new_file(ce_path_join(arena, prefix, COMPLETE_MARKER), "1\n", 2, err);
}

bool ce_managed_gcc_install(const struct ce_context *context, const struct ce_toolkit *toolkit,
                            struct ce_error *err)
{
    struct ce_home_session session;
    bool ok = ce_home_begin(context, &session, err) &&
              (ce_managed_gcc_path(context, toolkit) ||
               create_managed_gcc(context, &session, toolkit, err));
    ce_home_end(&session);
    ce_prefix_note_use(context, toolkit);
    return ok || ce_wrap(err, "cannot install a host compiler");
}

#define ARM "aarch64"
#define BY_RECORD "'cudaenv install --host-compiler'"

struct search {
    const struct ce_context *context;
    struct ce_arena *arena;
    const struct ce_toolkit *toolkit;
    const struct ce_strings *environment;
    struct ce_supported_compilers supported;
};

static struct search start_search(const struct ce_context *context,
                                  const struct ce_toolkit *toolkit,
                                  const struct ce_strings *environment)
{
    return (struct search){context, context->arena, toolkit, environment,
                           ce_supported_compilers_read(context->arena, toolkit)};
}

/* Returns the compiler that nvcc's own flags name, or NULL, and gives the variable that has them.
 */
static const char *named_in_flags(const struct search *search, const char **variable)
{
    static const char *const variables[] = {"NVCC_APPEND_FLAGS", "NVCC_PREPEND_FLAGS"};
    const char *name = NULL;
    for (size_t i = 0; !name && i < CE_COUNT(variables); i++) {
        *variable = variables[i];
        name =
            ce_compiler_in_flags(search->arena, ce_variables_get(search->environment, *variable));
    }
    return name;
}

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
static const char *replacement_hint(const struct search *search, const char *chooser, bool in_flags)
{
    struct ce_arena *arena = search->arena;
    const char *other =
        ce_glibc_problem(arena, search->toolkit) ? NULL : best_on_path(search, NULL).path;
    if (other && !ce_equal(ce_percent_encode(arena, other, "/+"), other))
        other = ce_format(arena, "'%s'", ce_replace(arena, other, "'", "'\\''"));
    /* nvcc's flags outrank the record, and an adopted toolkit is never installed again. */
    if (in_flags || ce_is_adopted(&search->toolkit->contents))
        return ce_format(arena, "change %s to name %s", chooser,
                         other ? other : gcc_package(search));
    const char *command = install_command(search, other ? other : CE_FORCE_INSTALL);
    if (ce_equal(chooser, BY_RECORD))
        return ce_format(arena, "run: %s", command);
    return ce_format(arena, "change %s, or override it for this toolkit with: %s", chooser,
                     command);
}

static struct ce_host_compiler take_named(const struct search *search, const char *name,
                                          const char *chooser, bool in_flags)
{
    struct ce_arena *arena = search->arena;
    struct ce_host_compiler result;
    if (search->toolkit->contents.platform->windows) {
        result = ce_msvc_choose(arena, search->toolkit, search->environment, name, chooser);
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
        result.problem = ce_format(arena, "%s (chosen by %s)", problem, chooser);
        result.hint = replacement_hint(search, chooser, in_flags);
    }
    return result;
}

static struct ce_host_compiler take_managed(const struct search *search)
{
    const char *path = ce_managed_gcc_path(search->context, search->toolkit);
    if (path)
        return take_named(search, path, BY_RECORD, false);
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
    struct search search = start_search(context, toolkit, environment);
    const char *flags, *name = named_in_flags(&search, &flags);
    if (name)
        return take_named(&search, name, flags, true);
    if (toolkit->host_compiler && ce_equal(toolkit->host_compiler, CE_FORCE_INSTALL))
        return take_managed(&search);
    if (toolkit->host_compiler)
        return take_named(&search, toolkit->host_compiler, BY_RECORD, false);
    for (size_t i = 0; i < CE_COUNT(variables); i++) {
        name = ce_variables_get(environment, variables[i]);
        if (name && *name)
            return take_named(&search, name, variables[i], false);
    }
    if (toolkit->contents.platform->windows)
        return ce_msvc_choose(search.arena, toolkit, environment, NULL, NULL);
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
                                                const char *chooser)
{
    struct ce_host_compiler result = result_of(compiler);
    const char *problem = ce_equal(compiler->processor, ARM)
                              ? problem_of(search, compiler)
                              : "the host compiler does not build for " ARM;
    if (problem) {
        result.problem = ce_format(search->arena, "%s (chosen by %s)", problem, chooser);
        result.hint = ce_format(search->arena, "change %s", chooser);
    }
    return result;
}

struct ce_host_compiler ce_cross_compiler_choose(const struct ce_context *context,
                                                 const struct ce_toolkit *toolkit,
                                                 const struct ce_strings *environment)
{
    static const char *const variables[] = {"CUDAHOSTCXX", "NVCC_CCBIN", "CXX"};
    struct ce_arena *arena = context->arena;
    struct search search = start_search(context, toolkit, environment);
    const char *flags, *name = named_in_flags(&search, &flags);
    if (name) {
        struct ce_compiler compiler = identify(&search, name);
        struct ce_host_compiler result = take_named_cross(&search, &compiler, flags);
        result.in_flags = true;
        return result;
    }
    /* A native compiler in these variables is meant for native builds, and is passed over. */
    for (size_t i = 0; i < CE_COUNT(variables); i++) {
        name = ce_variables_get(environment, variables[i]);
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

static const char *key_name(struct ce_arena *arena, const struct ce_compiler *compiler)
{
    const char *name = ce_replace(arena, compiler->name, " ", "-");
    const char *native = strstr(ce_os_platform(), "x86_64") ? "x86_64" : "aarch64";
    if (!*compiler->processor || ce_equal(compiler->processor, native))
        return name;
    return ce_format(arena, "%s-%s", name, compiler->processor);
}

/* The command may have a launcher such as ccache before the compiler, and flags after it. For nvcc,
 * it may also be the compiler's folder. Returns NULL when no word of it is a compiler. */
static const char *name_of(struct ce_arena *arena, const struct ce_strings *environment,
                           const char *command)
{
    if (strchr(command, '/') && ce_type_of(command) == CE_FOLDER)
        command = ce_path_join(arena, command, "g++");
    struct ce_strings words =
        ce_words(arena, command, ce_os_executable(arena, command) ? "" : " \t");
    CE_EACH (word, &words) {
        const char *path = ce_find_program(arena, environment, *word);
        struct ce_compiler compiler =
            path ? ce_compiler_identify(arena, environment, path) : (struct ce_compiler){0};
        if (compiler.family != CE_UNKNOWN_FAMILY)
            return key_name(arena, &compiler);
    }
    const char *msvc =
        ce_platform_native()->windows ? ce_msvc_name(arena, environment, command) : NULL;
    return msvc ? ce_replace(arena, msvc, " ", "-") : NULL;
}

static const char *setting(const struct ce_strings *environment, const char *name)
{
    const char *value = ce_variables_get(environment, name);
    return value && *value ? value : NULL;
}

bool ce_build_compilers(struct ce_arena *arena, const struct ce_strings *environment,
                        const char **name, struct ce_error *err)
{
    const char *usual = ce_platform_native()->windows ? "cl" : "c++";
    const char *cxx = setting(environment, "CXX"), *cc = setting(environment, "CC");
    struct {
        const char *chooser, *command;
    } compilers[] = {
        {"CXX", cxx},
        {"CC", cc},
        {"CUDAHOSTCXX", setting(environment, "CUDAHOSTCXX")},
        {"NVCC_CCBIN", setting(environment, "NVCC_CCBIN")},
        {"NVCC_PREPEND_FLAGS",
         ce_compiler_in_flags(arena, setting(environment, "NVCC_PREPEND_FLAGS"))},
        {"NVCC_APPEND_FLAGS",
         ce_compiler_in_flags(arena, setting(environment, "NVCC_APPEND_FLAGS"))},
    };
    struct ce_strings names = {0};
    /* A machine may have no c++ at all, and build with the named compilers alone. */
    const char *fallback = cxx ? NULL : name_of(arena, environment, usual);
    if (fallback)
        CE_PUSH(arena, &names, fallback);
    for (size_t i = 0; i < CE_COUNT(compilers); i++) {
        if (!compilers[i].command)
            continue;
        const char *found = name_of(arena, environment, compilers[i].command);
        if (!found) {
            ce_error_set(err, CE_FAILED, "'%s' is no compiler that tells its version",
                         compilers[i].command);
            return ce_hint(err, "change %s", compilers[i].chooser);
        }
        ce_strings_add_once(arena, &names, found);
    }
    *name = ce_join(arena, &names, "+");
    if (names.count)
        return true;
    ce_error_set(err, CE_FAILED, "'%s' is no compiler that tells its version", usual);
    return ce_hint(err, "set CXX to the build's compiler");
}
