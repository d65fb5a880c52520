#include "supported.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#include <limits.h>
#include <stdlib.h>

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
    return ce_version_compare(supported->release, (struct ce_version){{11, 6}, 2}) < 0;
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
