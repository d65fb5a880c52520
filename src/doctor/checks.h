/* The groups of checks that doctor.c runs, and what they share. */
#ifndef CUDAENV_DOCTOR_CHECKS_H
#define CUDAENV_DOCTOR_CHECKS_H

#include "cudaenv/doctor/finding.h"
#include "cudaenv/toolkit/toolkit.h"

struct ce_examination {
    const struct ce_context *context; /* It is NULL for the checks of search paths alone. */
    struct ce_arena *arena;
    const struct ce_toolkit *toolkit;
    const char *release;
    const struct ce_strings *environment;
    struct ce_findings *findings;
};

static inline void ce_add_finding(const struct ce_examination *exam, const char *check,
                                  enum ce_health health, const char *message, const char *hint)
{
    CE_PUSH(exam->arena, exam->findings, (struct ce_finding){check, health, message, hint});
}

/* machine.c judges the driver, the GPUs, the host compiler and the C library. */
void ce_check_driver_and_gpus(const struct ce_examination *exam);
void ce_check_host_compiler(const struct ce_examination *exam);

/* other_cuda.c looks for another CUDA where builds find programs, where compilers find headers and
 * libraries, and where programs find libraries as they start. */
void ce_check_programs(const struct ce_examination *exam);
void ce_check_compiler_paths(const struct ce_examination *exam);
void ce_check_loader_paths(const struct ce_examination *exam);

/* wheels.c looks for Python packages whose own CUDA libraries the toolkit's would replace. */
void ce_check_wheels(const struct ce_examination *exam);

/* These are in hints.c. They return a command for this system's usual shell, as "run: ...". */
const char *ce_hint_to_activate(const struct ce_examination *exam);
/* A NULL or empty value unsets the variable. */
const char *ce_hint_to_set(const struct ce_examination *exam, const char *name, const char *value);

#endif
