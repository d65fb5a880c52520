#include "identify.h"

#include "cudaenv/base/variables.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#include <stdlib.h>

struct ce_compiler ce_compiler_identify(struct ce_arena *arena,
                                        const struct ce_strings *environment, const char *path)
{
    struct ce_compiler compiler = {.path = path, .name = path};
    struct ce_strings arguments = {0};
    struct ce_buf output = {0};
    struct ce_error ignored;
    int status;
    struct ce_strings untranslated = ce_variables_copy(arena, environment);
    ce_variables_set(arena, &untranslated, "LC_ALL", "C");
    CE_PUSH(arena, &arguments, path);
    CE_PUSH(arena, &arguments, "-v");
    ce_os_run(&(struct ce_process){.arguments = &arguments,
                                   .environment = &untranslated,
                                   .output = &output,
                                   .timeout_seconds = 20},
              &status, &ignored);
    const char *text = ce_buf_finish(&output, arena);
    const char *clang = strstr(text, "clang version "),
               *found = clang ? clang : strstr(text, "gcc version ");
    if (found) {
        const char *version = strstr(found, "version ") + strlen("version "),
                   *dot = strchr(version, '.');
        compiler.family = clang ? CE_CLANG : CE_GCC;
        compiler.major = (unsigned)strtoul(version, NULL, 10);
        compiler.minor = dot ? (unsigned)strtoul(dot + 1, NULL, 10) : 0;
        compiler.name = ce_format(arena, "%s %.*s", clang ? "clang" : "gcc",
                                  (int)strspn(version, "0123456789."), version);
    }
    return compiler;
}
