#include "cudaenv/toolkit/glibc.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#include <stdlib.h>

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
