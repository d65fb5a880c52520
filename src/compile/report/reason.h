/* Says why a compile was no direct hit, by comparing it with the nearest earlier one. That is one
 * with the same command, or else one of the same file, in this checkout or another. */
#ifndef CUDAENV_COMPILE_REPORT_REASON_H
#define CUDAENV_COMPILE_REPORT_REASON_H

#include "compile/record/key.h"
#include "compile/record/records.h"

struct ce_miss {
    struct ce_digest key;         /* It is that of the command's history. */
    struct ce_key_fields fields;  /* They make that key. */
    struct ce_history history;    /* It is as the lookup found it. */
    int64_t looked_at;            /* It is the time of that lookup, or 0 if there was none. */
    struct ce_inputs inputs;      /* The compile found these, as far as it listed any. */
    const char *obstacle;         /* It says why it left no candidate, and is otherwise "". */
    const char *locale;           /* It is as a candidate would hold it. */
    ce_binding spelled_out_roots; /* No setting lets these move. */
};

/* Call this once, after a compile that succeeded. It leaves a note for later ones. */
const char *ce_explain_miss(const struct ce_job *job, const struct ce_miss *miss);

#endif
