/* Two gates stand between nvcc and MSVC: the toolkit's limits on _MSC_VER, and the oldest CUDA that
 * the toolset's standard library accepts. */
#include "msvc.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/variables.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/visual_studio.h"

#include <limits.h>
#include <stdlib.h>

#define TOOLSETS "VC/Tools/MSVC"
#define COMPILER "bin/Hostx64/x64/cl.exe"
#define PAST_NVCC "-allow-unsupported-compiler"
#define PAST_LIBRARY "-D_ALLOW_COMPILER_AND_STL_VERSION_MISMATCH"

struct toolset {
    const char *compiler;
    const char *version; /* such as 14.39.33519; NULL when the path does not tell */
    unsigned minor;      /* _MSC_VER is 1900 and this */
    struct ce_version oldest_cuda;
};

struct toolsets {
    CE_VECTOR(struct toolset);
};

struct gates {
    struct ce_version release;
    unsigned first; /* minor versions */
    unsigned last;
};

static unsigned number_after(const char *text, const char *marker, unsigned otherwise)
{
    const char *found = strstr(text, marker);
    return found ? (unsigned)strtoul(found + strlen(marker), NULL, 10) : otherwise;
}

static struct gates read_gates(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    const char *text;
    struct ce_error ignored;
    ce_read_text(arena, ce_path_join(arena, toolkit->root, "include/crt/host_config.h"), CE_MIB,
                 &text, &ignored);
    const char *gate = strstr(text, "#if _MSC_VER < ");
    return (struct gates){
        toolkit->contents.release, CE_MAX(number_after(text, "#if _MSC_VER < ", 0), 1900) - 1900,
        CE_MAX(number_after(gate ? gate : "", "|| _MSC_VER >= ", UINT_MAX), 1901) - 1901};
}

/* As Microsoft's STL has had it, for when its own header is not at hand. */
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
    const char *gate = strstr(text, "__CUDACC_VER_MAJOR__ < ");
    toolset.oldest_cuda = gate ? (struct ce_version){{number_after(gate, "MAJOR__ < ", 0),
                                                      number_after(gate, "MINOR__ < ", 0)},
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

static bool nvcc_accepts(const struct gates *gates, const struct toolset *toolset)
{
    return !toolset->version || (toolset->minor >= gates->first && toolset->minor <= gates->last);
}

static bool library_accepts(const struct gates *gates, struct ce_version oldest_cuda)
{
    return ce_version_compare(gates->release, oldest_cuda) >= 0;
}

static bool passes(const struct gates *gates, const struct toolset *toolset)
{
    return nvcc_accepts(gates, toolset) && library_accepts(gates, toolset->oldest_cuda);
}

/* The newest of the toolsets that Visual Studio's installer offers which would do. */
static const char *toolset_to_add(struct ce_arena *arena, const struct gates *gates)
{
    static const unsigned offered[] = {44, 39, 29};
    size_t i = 0;
    while (i + 1 < CE_COUNT(offered) &&
           !(offered[i] <= gates->last && library_accepts(gates, usual_oldest_cuda(offered[i]))))
        i++;
    return ce_format(arena, "add the MSVC 14.%u build tools in the Visual Studio Installer",
                     offered[i]);
}

/* The flags that would get past the gates and that the user has not given; "" when none is needed.
 */
static const char *flags_to_pass(struct ce_arena *arena, const struct gates *gates,
                                 const struct toolset *toolset,
                                 const struct ce_strings *environment)
{
    const char *before = ce_variables_get(environment, "NVCC_PREPEND_FLAGS"),
               *after = ce_variables_get(environment, "NVCC_APPEND_FLAGS");
    const char *given = ce_format(arena, "%s %s", before ? before : "", after ? after : "");
    bool for_nvcc = !nvcc_accepts(gates, toolset) && !strstr(given, PAST_NVCC);
    bool for_library =
        !library_accepts(gates, toolset->oldest_cuda) && !strstr(given, PAST_LIBRARY);
    return ce_trim(arena, ce_format(arena, "%s %s", for_nvcc ? PAST_NVCC : "",
                                    for_library ? PAST_LIBRARY : ""));
}

static const char *objection(struct ce_arena *arena, const struct gates *gates,
                             const struct toolset *toolset)
{
    struct ce_version_text release = ce_version_show(gates->release);
    if (!nvcc_accepts(gates, toolset))
        return ce_format(arena, "CUDA %s accepts MSVC 14.%u to 14.%u, not %s", release.text,
                         gates->first, gates->last, toolset->version);
    return ce_format(arena, "the standard library of MSVC %s needs CUDA %s or newer, not %s",
                     toolset->version, ce_version_show(toolset->oldest_cuda).text, release.text);
}

/* nvcc refuses a -ccbin that differs from the cl.exe on PATH, so a developer prompt's own stays. */
struct ce_host_compiler ce_msvc_choose(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                                       const struct ce_strings *environment, const char *chosen,
                                       const char *origin)
{
    struct gates gates = read_gates(arena, toolkit);
    struct toolsets installed = installed_toolsets(arena);
    const struct toolset *fitting = NULL;
    CE_EACH (toolset, &installed)
        fitting = !fitting && passes(&gates, toolset) ? toolset : fitting;
    const char *name = !chosen                           ? "cl"
                       : ce_type_of(chosen) == CE_FOLDER ? ce_path_join(arena, chosen, "cl")
                                                         : chosen;
    const char *given = ce_find_program(arena, environment, name);
    if (chosen && !given)
        return (struct ce_host_compiler){
            .problem = ce_format(arena, "there is no program %s (chosen by %s)", name, origin),
            .hint = ce_format(arena, "change %s", origin)};
    if (!given && !installed.count)
        return (struct ce_host_compiler){.problem = "there is no Visual Studio with C++",
                                         .hint = toolset_to_add(arena, &gates)};
    struct toolset toolset = given     ? identify(arena, given)
                             : fitting ? *fitting
                                       : installed.items[0];
    struct ce_host_compiler result = {
        .path = toolset.compiler,
        .name = toolset.version ? ce_format(arena, "msvc %s", toolset.version) : toolset.compiler,
        .is_default = given && !chosen,
        .toolset = toolset.version};
    const char *flags = flags_to_pass(arena, &gates, &toolset, environment);
    if (!*flags)
        return result;
    const char *better =
        !fitting ? toolset_to_add(arena, &gates)
        : chosen
            ? ce_format(arena, "change %s to %s", origin, fitting->compiler)
            : ce_format(arena, "start the developer prompt with 'vcvarsall x64 -vcvars_ver=%s'",
                        fitting->version);
    result.problem = objection(arena, &gates, &toolset);
    result.hint =
        ce_format(arena, "%s, or at your own risk set NVCC_APPEND_FLAGS to '%s'", better, flags);
    return result;
}

const char *ce_msvc_name(struct ce_arena *arena, const struct ce_strings *environment)
{
    const char *compiler = ce_find_program(arena, environment, "cl"),
               *version = ce_variables_get(environment, "VCToolsVersion");
    if (compiler)
        version = identify(arena, compiler).version;
    struct toolsets installed = version ? (struct toolsets){0} : installed_toolsets(arena);
    version = installed.count ? installed.items[0].version : version;
    return version ? ce_format(arena, "msvc %s", version) : NULL;
}
