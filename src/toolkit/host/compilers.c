#include "compilers.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"

#include <limits.h>
#include <stdlib.h>

#define TIMEOUT 20

static const char *output_of(struct ce_arena *arena, const struct ce_strings *environment,
                             const char *path, const char *flags)
{
    struct ce_strings arguments = ce_words(arena, ce_format(arena, "PROGRAM %s", flags), " ");
    struct ce_strings untranslated = ce_variables_copy(arena, environment);
    struct ce_process process = {
        .arguments = &arguments, .environment = &untranslated, .timeout_seconds = TIMEOUT};
    const char *output;
    struct ce_error ignored;
    int status;
    arguments.items[0] = path;
    ce_variables_set(arena, &untranslated, "LC_ALL", "C");
    ce_run_for_text(arena, process, &output, &status, &ignored);
    return output;
}

struct ce_compiler ce_compiler_identify(struct ce_arena *arena,
                                        const struct ce_strings *environment, const char *path)
{
    struct ce_compiler compiler = {.path = path, .name = path, .processor = ""};
    const char *text = output_of(arena, environment, path, "-v");
    const char *clang = strstr(text, "clang version ");
    const char *found = clang ? clang : strstr(text, "gcc version ");
    const char *target = strstr(text, "\nTarget: ");
    if (found) {
        const char *version = strstr(found, "version ") + strlen("version ");
        const char *dot = strchr(version, '.');
        compiler.family = clang ? CE_CLANG : CE_GCC;
        compiler.major = (unsigned)strtoul(version, NULL, 10);
        compiler.minor = dot ? (unsigned)strtoul(dot + 1, NULL, 10) : 0;
        compiler.name = ce_format(arena, "%s %.*s", clang ? "clang" : "gcc",
                                  (int)strspn(version, "0123456789."), version);
    }
    if (target) {
        target += strlen("\nTarget: ");
        compiler.processor = ce_copy_bytes(arena, target, strcspn(target, "-\r\n"));
    }
    return compiler;
}

bool ce_is_cxx_compiler(struct ce_arena *arena, const struct ce_strings *environment,
                        const struct ce_compiler *compiler)
{
    /* nvcc supports these compilers of NVIDIA, IBM and Intel, whose flags differ from gcc's. */
    static const char *const vendors[] = {"nvc++", "pgc++", "xlc++", "xlC", "icpc"};
    if (compiler->family != CE_UNKNOWN_FAMILY)
        return true;
    for (size_t i = 0; i < CE_COUNT(vendors); i++)
        if (ce_after(ce_path_name(compiler->path), vendors[i]))
            return true;
    const char *macros = output_of(arena, environment, compiler->path, "-dM -E -x c++ /dev/null");
    return strstr(macros, "__cplusplus") != NULL;
}

static bool is_compiler_name(const char *name, const char *processor)
{
    const char *rest = ce_after(name, "g++");
    if (!rest)
        rest = ce_after(name, "clang++");
    if (processor) {
        const char *tool = ce_after(name, processor) ? strstr(name, "-gnu-g++") : NULL;
        rest = tool ? tool + strlen("-gnu-g++") : NULL;
    }
    return rest && strspn(rest, "-.0123456789") == strlen(rest);
}

struct ce_compilers ce_compilers_on_path(struct ce_arena *arena,
                                         const struct ce_strings *environment,
                                         const char *processor)
{
    struct ce_compilers compilers = {0};
    struct ce_strings folders = ce_variables_path(arena, environment), names, seen = {0};
    struct ce_error ignored;
    CE_EACH (folder, &folders) {
        if (!ce_os_is_absolute(*folder) || !ce_list_folder(arena, *folder, &names, &ignored))
            continue;
        CE_EACH (name, &names) {
            /* A plain g++ differs from folder to folder; a numbered one does not. */
            if (!is_compiler_name(*name, processor) ||
                (!ce_ends_with(*name, "++") && ce_strings_has(&seen, *name)))
                continue;
            struct ce_compiler compiler =
                ce_compiler_identify(arena, environment, ce_path_join(arena, *folder, *name));
            if (compiler.family == CE_UNKNOWN_FAMILY)
                continue;
            CE_PUSH(arena, &seen, *name);
            CE_PUSH(arena, &compilers, compiler);
        }
    }
    return compilers;
}

const char *ce_compiler_in_flags(struct ce_arena *arena, const char *flags)
{
    struct ce_strings parts = ce_split(arena, flags ? flags : "", '"'), words = {0};
    for (size_t i = 0; i < parts.count; i++) {
        bool quoted = i % 2;
        struct ce_strings more = ce_words(arena, parts.items[i], quoted ? "" : " \t=");
        CE_EACH (word, &more)
            CE_PUSH(arena, &words, *word);
    }
    /* As in nvcc, the last one counts. */
    const char *compiler = NULL;
    for (size_t i = 0; i + 1 < words.count; i++)
        if (ce_equal(words.items[i], "-ccbin") || ce_equal(words.items[i], "--compiler-bindir"))
            compiler = words.items[i + 1];
    return compiler;
}

/* This reads the header's conditions and not its messages, because in 12.2 the two disagree. */
struct ce_supported_compilers ce_supported_compilers_read(struct ce_arena *arena,
                                                          const struct ce_toolkit *toolkit)
{
    struct ce_supported_compilers supported = {toolkit->contents.release,
                                               {UINT_MAX, UINT_MAX, UINT_MAX}};
    const char *path = ce_path_join(arena, toolkit->root, "include/crt/host_config.h");
    const char *text;
    struct ce_error ignored;
    if (!ce_read_text(arena, path, CE_MIB, &text, &ignored))
        return supported;
    struct ce_strings lines = ce_words(arena, text, "\r\n");
    CE_EACH (line, &lines) {
        const char *gcc = ce_after(*line, "#if __GNUC__ > ");
        const char *clang = ce_after(*line, "#if (__clang_major__ >= ");
        if (gcc)
            supported.newest[CE_GCC] = (unsigned)strtoul(gcc, NULL, 10);
        /* The conditions without "||" are about vendors' own builds of clang. */
        if (clang && strstr(clang, "||"))
            supported.newest[CE_CLANG] = (unsigned)strtoul(clang, NULL, 10) - 1;
    }
    return supported;
}

/* Before 11.6, nvcc passes gcc 11.2 and later through its check and then fails in <functional>. */
static bool breaks_on_gcc_11(const struct ce_supported_compilers *supported)
{
    return ce_version_before(supported->release, 11, 6);
}

unsigned ce_newest_gcc(const struct ce_supported_compilers *supported)
{
    return CE_MIN(supported->newest[CE_GCC], breaks_on_gcc_11(supported) ? 10 : UINT_MAX);
}

const char *ce_compiler_problem(struct ce_arena *arena,
                                const struct ce_supported_compilers *supported,
                                const struct ce_compiler *compiler)
{
    struct ce_version_text release = ce_version_show(supported->release);
    if (compiler->major > supported->newest[compiler->family])
        return ce_format(arena, "CUDA %s accepts %s up to %u, not %s", release.text,
                         compiler->family == CE_GCC ? "gcc" : "clang",
                         supported->newest[compiler->family], compiler->name);
    if (compiler->family == CE_GCC && compiler->major == 11 && compiler->minor >= 2 &&
        breaks_on_gcc_11(supported))
        return ce_format(arena, "CUDA %s cannot compile the <functional> of %s", release.text,
                         compiler->name);
    return NULL;
}

struct ce_gpu_codes ce_toolkit_gpu_codes(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    struct ce_strings environment = ce_os_environment(arena);
    const char *nvcc = ce_os_executable(arena, ce_path_join(arena, toolkit->root, "bin/nvcc"));
    /* The flags for a build may be ones that this nvcc refuses. */
    ce_variables_set(arena, &environment, "NVCC_PREPEND_FLAGS", NULL);
    ce_variables_set(arena, &environment, "NVCC_APPEND_FLAGS", NULL);
    return ce_gpu_codes_of(arena, toolkit->contents.release,
                           nvcc ? output_of(arena, &environment, nvcc, "--list-gpu-code") : "");
}

bool ce_nvcc_reads_ccbin(struct ce_version release)
{
    return !ce_version_before(release, 12, 6);
}

static const struct {
    const char *platform; /* NULL stands for every platform. */
    unsigned from_glibc;
    struct ce_version fixed_in;
} clashes[] = {
    {NULL, 42, {{13, 2}, 2}},         /* rsqrt */
    {NULL, 41, {{13, 0}, 2}},         /* cospi and sinpi */
    {"linux-sbsa", 38, {{12, 5}, 2}}, /* the vector types of math-vector.h */
};

unsigned ce_glibc_minor(void)
{
    const char *version = ce_os_glibc_version(), *minor = version ? ce_after(version, "2.") : NULL;
    return minor ? (unsigned)strtoul(minor, NULL, 10) : 0;
}

const char *ce_glibc_problem(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    const struct ce_release_contents *contents = &toolkit->contents;
    for (size_t i = 0; i < CE_COUNT(clashes); i++)
        if (ce_glibc_minor() >= clashes[i].from_glibc &&
            ce_version_compare(contents->release, clashes[i].fixed_in) < 0 &&
            (!clashes[i].platform || ce_equal(clashes[i].platform, contents->platform->name)))
            return ce_format(arena, "the math headers of glibc %s break CUDA before %s",
                             ce_os_glibc_version(), ce_version_show(clashes[i].fixed_in).text);
    return NULL;
}

/* cmd.exe leaves %NAME% as it is unless that variable is set. */
static const char *variable_in(struct ce_arena *arena, const char *path)
{
    struct ce_strings parts = ce_split(arena, path, '%');
    for (size_t i = 1; i + 1 < parts.count; i++)
        if (*parts.items[i] && ce_os_variable(parts.items[i]))
            return parts.items[i];
    return NULL;
}

static bool check_on_windows(struct ce_arena *arena, const char *root, struct ce_error *err)
{
    const char *variable = variable_in(arena, root);
    if (variable)
        ce_error_set(err, CE_FAILED,
                     "nvcc cannot work from %s, since cmd.exe would expand the %%%s%%", root,
                     variable);
    else if (!ce_os_fits_ansi_code_page(arena, root))
        ce_error_set(
            err, CE_FAILED,
            "nvcc cannot work from %s, which has a character that this system's code page lacks",
            root);
    else
        return true;
    return ce_hint(err,
                   "set CUDAENV_HOME to a plain folder, such as C:\\cudaenv, and install again");
}

bool ce_check_nvcc_can_run(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                           struct ce_error *err)
{
    if (toolkit->contents.platform->windows)
        return check_on_windows(arena, toolkit->root, err);
    const char *special = strpbrk(toolkit->root, "$`\"");
    if (!special)
        return true;
    ce_error_set(err, CE_FAILED,
                 "nvcc cannot work from %s, since it would pass the '%c' to a shell", toolkit->root,
                 *special);
    return ce_hint(err, "set CUDAENV_HOME to a folder without $, ` or \" in its path");
}
