/* The programs that the selftest builds from selftest-kernels/. */
#ifndef CUDAENV_SELFTEST_PROGRAMS_H
#define CUDAENV_SELFTEST_PROGRAMS_H

#include <stdbool.h>
#include <stddef.h>

struct ce_test_program {
    const char *name;      /* The source is this name with ".cu". */
    const char *checks;    /* The program must report each of these CHECKs on each GPU. */
    const char *arguments; /* nvcc also gets these flags and sources. */
    /* nvcc gets one of these too, by the toolkit's major version and platform. */
    const char *before_13, *since_13, *msvc_since_13;
    const char *component; /* The program is skipped unless this component is installed. */
    bool ptx_only;         /* The program gets no machine code, so the driver must compile it. */
};

/* The first program is the quick set. */
extern const struct ce_test_program ce_test_programs[];
extern const size_t ce_test_program_count;

#endif
