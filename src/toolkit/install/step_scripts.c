#include "step_scripts.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#define PURPOSE "cudaenv added this script. It runs a step of nvcc through the compile cache."

/* fatbinary is never cached. Its stand-in only shows that a compile's device steps have ended. */
static const char *const tools[] = {"bin/cudafe++", "nvvm/bin/cicc", "bin/ptxas", "bin/fatbinary"};

/* A script names the whole release, since sccache tells tools apart by their contents. */
static const char *script_text(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                               const char *tool)
{
    const char *version = ce_copy(arena, ce_version_show(toolkit->contents.release).text);
    const char *dot = strchr(version, '.');
    int size = (int)(dot ? (size_t)(dot + 1 - version) + strcspn(dot + 1, ".") : strlen(version));
    if (!toolkit->contents.platform->windows)
        return ce_format(arena,
                         "#!/bin/sh\n"
                         "# " PURPOSE "\n"
                         "# It belongs to CUDA %s.\n"
                         "set -- \"${0%%/*}/../../%s\" \"$@\"\n"
                         "if [ -x \"$" CE_STEPS_PROGRAM_VARIABLE "\" ]; then\n"
                         "    exec \"$" CE_STEPS_PROGRAM_VARIABLE
                         "\" compile-step --release %.*s \"$@\"\n"
                         "fi\n"
                         "exec \"$@\"\n",
                         version, tool, size, version);
    /* nvcc sets _HERE_ to its own folder. cmd.exe can get %~dp0 wrong for a script from PATH. */
    const char *real = ce_format(arena, "\"%%_HERE_%%\\..\\%s", ce_replace(arena, tool, "/", "\\"));
    return ce_format(arena,
                     "@echo off\r\n"
                     "rem " PURPOSE "\r\n"
                     "rem It belongs to CUDA %s.\r\n"
                     "if not exist \"%%" CE_STEPS_PROGRAM_VARIABLE "%%\" goto plain\r\n"
                     "\"%%" CE_STEPS_PROGRAM_VARIABLE
                     "%%\" compile-step --release %.*s %s\" %%*\r\n"
                     "exit /b %%errorlevel%%\r\n"
                     ":plain\r\n"
                     "%s.exe\" %%*\r\n"
                     "exit /b %%errorlevel%%\r\n",
                     version, size, version, real, real);
}

/* With the variable unset, these lines only repeat the folder that is first on nvcc's PATH. */
static const char *extended_profile(struct ce_arena *arena, bool windows, const char *profile)
{
    const char *lines = ce_format(
        arena, "\n%sPATH += $(TOP)/nvvm/bin$(" CE_STEPS_VARIABLE ")%c\n",
        strstr(profile, "CICC_PATH") ? "CICC_PATH = $(CICC_PATH)$(" CE_STEPS_VARIABLE ")\n" : "",
        windows ? ';' : ':');
    return ce_format(arena, "%s%s", profile,
                     windows ? ce_replace(arena, lines, "\n", "\r\n") : lines);
}

struct ce_step_scripts ce_step_scripts(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                                       const struct ce_map *taken, const char **profile)
{
    bool windows = toolkit->contents.platform->windows;
    struct ce_step_scripts scripts = {0};
    for (size_t i = 0; i < CE_COUNT(tools); i++) {
        if (!ce_map_get(taken, ce_format(arena, "%s%s", tools[i], windows ? ".exe" : "")))
            return (struct ce_step_scripts){0};
        const char *path = ce_format(arena, CE_STEPS_FOLDER "/%s%s", ce_path_name(tools[i]),
                                     windows ? ".cmd" : "");
        CE_PUSH(arena, &scripts,
                (struct ce_step_script){path, script_text(arena, toolkit, tools[i])});
    }
    *profile = extended_profile(arena, windows, *profile);
    return scripts;
}
