/* Behind nvcc, each step is a process of its own, which nvcc has started in the place of a tool.
 * This is what such a step can learn of the call that it belongs to. */
#ifndef CUDAENV_COMPILE_BEHIND_CALLER_H
#define CUDAENV_COMPILE_BEHIND_CALLER_H

#include "compile/graph/graph.h"

struct ce_caller {
    const struct ce_strings *step; /* The first word is the path of the real tool. */
    const char *release;           /* It is written like "12.2". */
    enum ce_tool tool;
    bool is_first; /* It writes the module id, so the source's other steps wait for it. */
    bool is_last;  /* No other stand-in follows for this source. */
    /* The paths of nvcc's temporary files start with this, and nvcc removes all that do. It is NULL
     * where the step has none, as with --keep. */
    const char *temporary_start;
    uint32_t process;
    const char *kept_name;   /* --keep would give this name to one of the step's files. */
    struct ce_strings words; /* These are nvcc's, once ce_caller_read has them. */
};

/* Returns the name that --keep would give to one of nvcc's temporary files, such as "a.ptx" for
 * /tmp/tmpxft_000004d2_00000000-6_a.ptx, or NULL for any other word. */
const char *ce_kept_name(const char *word);

/* Looks at the step's words alone. Returns false for a tool that has no stand-in. */
bool ce_caller_find(struct ce_arena *arena, const char *release, const struct ce_strings *step,
                    struct ce_caller *caller);
/* Reads nvcc's command line, and gives the job its call, roots, folder and output, as if the step's
 * source were the only one. No root is movable, since the host compiler sees nvcc's own paths. */
bool ce_caller_read(struct ce_caller *caller, struct ce_job *job, struct ce_error *err);

#endif
