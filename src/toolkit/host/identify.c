#include "identify.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#include <stdlib.h>

#define TIMEOUT 20

static const char *output_of(struct ce_arena *arena, const struct ce_strings *environment,
                             const char *path, const char *flags)
{
    struct ce_strings arguments = ce_words(arena, ce_format(arena, "PROGRAM %s", flags), " ");
    struct ce_strings untranslated = ce_variables_copy(arena, environment);
    struct ce_buf output = {0};
    struct ce_error ignored;
    int status;
    arguments.items[0] = path;
    ce_variables_set(arena, &untranslated, "LC_ALL", "C");
    ce_os_run(&(struct ce_process){.arguments = &arguments,
                                   .environment = &untranslated,
                                   .output = &output,
                                   .timeout_seconds = TIMEOUT},
              &status, &ignored);
    return ce_buf_finish(&output, arena);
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
