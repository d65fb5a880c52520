#include "cudaenv/toolkit/build_compilers.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/platform.h"
#include "identify.h"
#include "msvc.h"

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
        const char *origin, *command;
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
            return ce_hint(err, "change %s", compilers[i].origin);
        }
        ce_strings_add_once(arena, &names, found);
    }
    *name = ce_join(arena, &names, "+");
    if (names.count)
        return true;
    ce_error_set(err, CE_FAILED, "'%s' is no compiler that tells its version", usual);
    return ce_hint(err, "set CXX to the build's compiler");
}
