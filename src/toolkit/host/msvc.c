/* nvcc and MSVC each check the other's version: the toolkit limits _MSC_VER, and a toolset's
 * standard library names the oldest CUDA that it accepts. */
#include "msvc.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/host/visual_studio.h"

#include <limits.h>
#include <stdlib.h>

#define TOOLSETS "VC/Tools/MSVC"
#define COMPILER "bin/Hostx64/x64/cl.exe"
#define NVCC_OVERRIDE "-allow-unsupported-compiler"
#define LIBRARY_OVERRIDE "-D_ALLOW_COMPILER_AND_STL_VERSION_MISMATCH"

struct toolset {
    const char *compiler;
    const char *version; /* An example is 14.39.33519. It is NULL when the path does not tell. */
    unsigned minor;      /* _MSC_VER is 1900 plus this number. */
    struct ce_version oldest_cuda;
};

struct toolsets {
    CE_VECTOR(struct toolset);
};

struct limits {
    struct ce_version release;
    unsigned first; /* These are the first and last minor versions of MSVC that nvcc accepts. */
    unsigned last;
};

static unsigned number_after(const char *text, const char *marker, unsigned otherwise)
{
    const char *found = strstr(text, marker);
    return found ? (unsigned)strtoul(found + strlen(marker), NULL, 10) : otherwise;
}

static struct limits read_limits(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    const char *text;
    struct ce_error ignored;
    ce_read_text(arena, ce_path_join(arena, toolkit->root, "include/crt/host_config.h"), CE_MIB,
                 &text, &ignored);
    const char *condition = strstr(text, "#if _MSC_VER < ");
    return (struct limits){
        toolkit->contents.release, CE_MAX(number_after(text, "#if _MSC_VER < ", 0), 1900) - 1900,
        CE_MAX(number_after(condition ? condition : "", "|| _MSC_VER >= ", UINT_MAX), 1901) - 1901};
}

/* Returns what Microsoft's STL asks for in each toolset, for when its header cannot be read. */
static struct ce_version usual_oldest_cuda(unsigned minor)
{
    return minor >= 51   ? (struct ce_version){{13, 2}, 2}
           : minor >= 41 ? (struct ce_version){{12, 4}, 2}
           : minor >= 34 ? (struct ce_version){{11, 6}, 2}
                         : (struct ce_version){0};
}

static struct toolset identify(struct ce_arena *arena, const char *compiler)
{
    struct toolset toolset = {.compiler = ce_os_plain_path(arena, compiler)};
    const char *lower = ce_lower(arena, toolset.compiler), *found = strstr(lower, "/msvc/14."),
               *text;
    struct ce_error ignored;
    if (!found)
        return toolset;
    const char *version = toolset.compiler + (found - lower) + strlen("/msvc/");
    toolset.version = ce_copy_bytes(arena, version, strcspn(version, "/"));
    toolset.minor = number_after(version, "14.", 0);
    ce_read_text(arena,
                 ce_format(arena, "%.*s%s/include/yvals_core.h", (int)(version - toolset.compiler),
                           toolset.compiler, toolset.version),
                 CE_MIB, &text, &ignored);
    const char *condition = strstr(text, "__CUDACC_VER_MAJOR__ < ");
    toolset.oldest_cuda = condition
                              ? (struct ce_version){{number_after(condition, "MAJOR__ < ", 0),
                                                     number_after(condition, "MINOR__ < ", 0)},
                                                    2}
                              : usual_oldest_cuda(toolset.minor);
    return toolset;
}

static int newest_first(const void *a, const void *b)
{
    const struct toolset *left = a, *right = b;
    return strcmp(right->version, left->version);
}

static struct toolsets installed_toolsets(struct ce_arena *arena)
{
    struct toolsets toolsets = {0};
    struct ce_studios studios;
    struct ce_strings names;
    struct ce_error ignored;
    ce_studios_find(arena, &(struct ce_strings){0}, &studios, &ignored);
    CE_EACH (studio, &studios) {
        ce_list_folder(arena, ce_path_join(arena, studio->root, TOOLSETS), &names, &ignored);
        CE_EACH (name, &names) {
            struct toolset toolset = identify(
                arena, ce_format(arena, "%s/" TOOLSETS "/%s/" COMPILER, studio->root, *name));
            if (toolset.version && ce_type_of(toolset.compiler) == CE_REGULAR)
                CE_PUSH(arena, &toolsets, toolset);
        }
    }
    CE_SORT(&toolsets, newest_first);
    return toolsets;
}

static bool nvcc_accepts(const struct limits *limits, const struct toolset *toolset)
{
    return !toolset->version || (toolset->minor >= limits->first && toolset->minor <= limits->last);
}

static bool library_accepts(const struct limits *limits, struct ce_version oldest_cuda)
{
    return ce_version_compare(limits->release, oldest_cuda) >= 0;
}

static bool is_usable(const struct limits *limits, const struct toolset *toolset)
{
    return nvcc_accepts(limits, toolset) && library_accepts(limits, toolset->oldest_cuda);
}

/* Names the newest usable toolset among those that the Visual Studio Installer has. */
static const char *toolset_to_add(struct ce_arena *arena, const struct limits *limits)
{
    static const unsigned available[] = {44, 39, 29};
    size_t i = 0;
    while (
        i + 1 < CE_COUNT(available) &&
        !(available[i] <= limits->last && library_accepts(limits, usual_oldest_cuda(available[i]))))
        i++;
    return ce_format(arena, "add the MSVC 14.%u build tools in the Visual Studio Installer",
                     available[i]);
}

/* Returns the flags that would turn the failing checks off and that the user has not set yet. */
static const char *missing_overrides(struct ce_arena *arena, const struct limits *limits,
                                     const struct toolset *toolset,
                                     const struct ce_strings *environment)
{
    const char *before = ce_variables_get(environment, "NVCC_PREPEND_FLAGS"),
               *after = ce_variables_get(environment, "NVCC_APPEND_FLAGS");
    const char *given = ce_format(arena, "%s %s", before ? before : "", after ? after : "");
    bool for_nvcc = !nvcc_accepts(limits, toolset) && !strstr(given, NVCC_OVERRIDE);
    bool for_library =
        !library_accepts(limits, toolset->oldest_cuda) && !strstr(given, LIBRARY_OVERRIDE);
    return ce_trim(arena, ce_format(arena, "%s %s", for_nvcc ? NVCC_OVERRIDE : "",
                                    for_library ? LIBRARY_OVERRIDE : ""));
}

static const char *describe_mismatch(struct ce_arena *arena, const struct limits *limits,
                                     const struct toolset *toolset)
{
    struct ce_version_text release = ce_version_show(limits->release);
    if (!nvcc_accepts(limits, toolset))
        return ce_format(arena, "CUDA %s accepts MSVC 14.%u to 14.%u, not %s", release.text,
                         limits->first, limits->last, toolset->version);
    return ce_format(arena, "the standard library of MSVC %s needs CUDA %s or newer, not %s",
                     toolset->version, ce_version_show(toolset->oldest_cuda).text, release.text);
}

/* MSBuild's platform toolsets are v141 for MSVC 14.1x, v142 for 14.2x, v143 for 14.3x and 14.4x,
 * and v145 for 14.5x. */
static unsigned platform_toolset(const struct toolset *toolset)
{
    return toolset->minor / 10 == 4 ? 3 : toolset->minor / 10;
}

/* An older nvcc refuses a -ccbin that differs from the cl.exe on PATH, so a developer prompt keeps
 * its own.
 */
struct ce_host_compiler ce_msvc_choose(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                                       const struct ce_strings *environment, const char *chosen,
                                       const char *chooser)
{
    struct limits limits = read_limits(arena, toolkit);
    struct toolsets installed = installed_toolsets(arena);
    const struct toolset *usable = NULL;
    CE_EACH (toolset, &installed)
        usable = !usable && is_usable(&limits, toolset) ? toolset : usable;
    const char *name = !chosen                           ? "cl"
                       : ce_type_of(chosen) == CE_FOLDER ? ce_path_join(arena, chosen, "cl")
                                                         : chosen;
    const char *given = ce_find_program(arena, environment, name);
    if (chosen && !given)
        return (struct ce_host_compiler){
            .problem = ce_format(arena, "there is no program %s (chosen by %s)", name, chooser),
            .hint = ce_format(arena, "change %s", chooser)};
    if (!given && !installed.count)
        return (struct ce_host_compiler){.problem = "there is no Visual Studio with C++",
                                         .hint = toolset_to_add(arena, &limits)};
    struct toolset toolset = given ? identify(arena, given) : usable ? *usable : installed.items[0];
    struct ce_host_compiler result = {
        .path = toolset.compiler,
        .name = toolset.version ? ce_format(arena, "msvc %s", toolset.version) : toolset.compiler,
        .is_default = given && !chosen,
        .toolset = toolset.version};
    result.suits_msbuild =
        !installed.count || platform_toolset(&toolset) == platform_toolset(&installed.items[0]);
    const char *flags = missing_overrides(arena, &limits, &toolset, environment);
    if (!*flags)
        return result;
    const char *better =
        !usable ? toolset_to_add(arena, &limits)
        : chosen
            ? ce_format(arena, "change %s to %s", chooser, usable->compiler)
            : ce_format(arena, "start the developer prompt with 'vcvarsall x64 -vcvars_ver=%s'",
                        usable->version);
    result.problem = describe_mismatch(arena, &limits, &toolset);
    result.hint =
        ce_format(arena, "%s, or at your own risk set NVCC_APPEND_FLAGS to '%s'", better, flags);
    return result;
}

const char *ce_msvc_name(struct ce_arena *arena, const struct ce_strings *environment,
                         const char *command)
{
    const char *compiler = ce_find_program(arena, environment, command);
    const char *version = compiler ? identify(arena, compiler).version : NULL;
    if (!compiler && ce_equal(command, "cl")) {
        version = ce_variables_get(environment, "VCToolsVersion");
        struct toolsets installed = version ? (struct toolsets){0} : installed_toolsets(arena);
        version = installed.count ? installed.items[0].version : version;
    }
    return version ? ce_format(arena, "msvc %s", version) : NULL;
}
