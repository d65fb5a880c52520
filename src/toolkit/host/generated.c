#include "cudaenv/toolkit/generated.h"

#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

/* An older nvcc has no good way to be given a default compiler. A -ccbin in NVCC_PREPEND_FLAGS
 * cannot hold a space, draws a warning when the build has a -ccbin too, and is ignored before 11.5.
 * The profile's compiler-bindir would capture the build's "-ccbin clang++". What remains is the
 * PATH on which nvcc looks for gcc and g++, which the profile can extend for nvcc alone. */
static const char profile_ending[] = "\n"
                                     "PATH += $(" CE_NVCC_PATH_VARIABLE ")\n";

/* The script is also found by "-ccbin g++", and by a wrapper such as mpicxx. So it looks at nvcc's
 * command line, and steps aside when the build has chosen. */
static const char ccbin_script[] =
    "#!/bin/sh\n"
    "# cudaenv added this script. It makes NVCC_CCBIN work with an nvcc that is older than 12.6.\n"
    "PATH=${PATH#\"$" CE_NVCC_PATH_VARIABLE "\"}\n"
    "pid=$PPID\n"
    "while read -r _ name _ parent _ <\"/proc/$pid/stat\" && [ \"$name\" != '(nvcc)' ]; do\n"
    "    pid=$parent\n"
    "done 2>/dev/null\n"
    "if command -p grep -Eqsz '^(-ccbin|--compiler-bindir)(=|$)' \"/proc/$pid/cmdline\"; then\n"
    "    exec \"${0##*/}\" \"$@\"\n"
    "fi\n"
    "exec \"${NVCC_CCBIN:-${0##*/}}\" \"$@\"\n";

/* FindCUDAToolkit does not know every target's folder, and would take this machine's libraries from
 * the toolkit's root. It also needs librt, which only the cross compiler can find. */
static const char toolchain[] =
    "# cudaenv added this file. The compilers come from CC, CXX and CUDAHOSTCXX.\n"
    "set(CMAKE_SYSTEM_NAME Linux)\n"
    "set(CMAKE_SYSTEM_PROCESSOR aarch64)\n"
    "set(CUDAToolkit_TARGET_DIR \"${CMAKE_CURRENT_LIST_DIR}\")\n"
    "list(PREPEND CMAKE_PREFIX_PATH \"${CMAKE_CURRENT_LIST_DIR}\")\n"
    "get_filename_component(_root \"${CMAKE_CURRENT_LIST_DIR}/../..\" ABSOLUTE)\n"
    "foreach(_folder include lib lib64 lib/stubs lib64/stubs)\n"
    "  list(APPEND CMAKE_IGNORE_PATH \"${_root}/${_folder}\")\n"
    "endforeach()\n"
    "execute_process(COMMAND \"$ENV{CUDAHOSTCXX}\" -print-file-name=librt.a\n"
    "  OUTPUT_VARIABLE _librt ERROR_QUIET)\n"
    "get_filename_component(_folder \"${_librt}\" DIRECTORY)\n"
    "list(APPEND CMAKE_LIBRARY_PATH ${_folder})\n";

bool ce_nvcc_reads_ccbin(struct ce_version release)
{
    return ce_version_compare(release, (struct ce_version){{12, 6}, 2}) >= 0;
}

struct ce_generated_files ce_generated_files(struct ce_arena *arena,
                                             const struct ce_toolkit *toolkit,
                                             const char *nvcc_profile)
{
    const struct ce_release_contents *contents = &toolkit->contents;
    struct ce_generated_files files = {0};
    if (nvcc_profile && !contents->platform->windows && !ce_nvcc_reads_ccbin(contents->release)) {
        const char *profile = ce_format(arena, "%s%s", nvcc_profile, profile_ending);
        CE_PUSH(arena, &files, (struct ce_generated_file){"bin/nvcc.profile", profile, false});
        CE_PUSH(arena, &files,
                (struct ce_generated_file){CE_CCBIN_SCRIPTS_FOLDER "/gcc", ccbin_script, true});
        CE_PUSH(arena, &files,
                (struct ce_generated_file){CE_CCBIN_SCRIPTS_FOLDER "/g++", ccbin_script, true});
    }
    for (size_t i = 0; ce_platform_at(i); i++) {
        const struct ce_platform *target = ce_platform_at(i);
        if (target != contents->platform && ce_toolkit_has_target(toolkit, target))
            CE_PUSH(arena, &files,
                    (struct ce_generated_file){
                        ce_path_join(arena, target->target, CE_TOOLCHAIN_FILE), toolchain, false});
    }
    return files;
}
