/* The steps of one source share a journal. Through it the first tells the others what they need,
 * and the last counts them all as one compile. It is named like nvcc's temporary files, so nvcc
 * removes it when a compile ends early. */
#ifndef CUDAENV_COMPILE_BEHIND_JOURNAL_H
#define CUDAENV_COMPILE_BEHIND_JOURNAL_H

#include "caller.h"
#include "cudaenv/compile/log.h"

/* What the first step has found. */
struct ce_step_facts {
    const char *module_id;
    const char *included_stub; /* The host code includes this one. It is "" if any may be. */
    int64_t front_end_time;    /* cudafe++ takes this long. */
    bool is_known_here;        /* This machine has compiled the same text before. */
};

const char *ce_step_journal_path(const struct ce_job *job, const struct ce_caller *caller);

bool ce_step_journal_begin(const char *path, const struct ce_step_facts *facts,
                           struct ce_error *err);
/* Returns false if the source's first step has not gone through the cache. */
bool ce_step_journal_facts(struct ce_arena *arena, const char *path, struct ce_step_facts *facts);
/* Adds one step, as if that were a compile. Several processes may do so at once. */
void ce_step_journal_add(struct ce_arena *arena, const char *path,
                         const struct ce_logged_compile *step);
/* Removes the journal and gives its steps. Of several that try, only one is told true. */
bool ce_step_journal_close(struct ce_arena *arena, const char *path, struct ce_compile_log *steps);

#endif
