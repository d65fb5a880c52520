/* Tells how two commands differ, in words that give no secret away. A macro or a variable may hold
 * one, so only the values of a few options are kept as text, and the others as digests. */
#ifndef CUDAENV_COMPILE_REPORT_COMMAND_H
#define CUDAENV_COMPILE_REPORT_COMMAND_H

#include "compile/record/key.h"

/* One option, macro or variable of a command. */
struct ce_term {
    const char *name;  /* It is such as "the macro TILE". */
    const char *value; /* It is "" unless it may be shown. */
    /* The first is of the value as it was given, and the second of that with placeholders. */
    struct ce_digest given;
    struct ce_digest abstract;
    bool is_echo; /* It changes along with other terms, so it is named only if none of those did. */
};

struct ce_terms {
    CE_VECTOR(struct ce_term);
};

/* `command` has the fields of the key of the job's history. */
struct ce_terms ce_terms_of(const struct ce_job *job, const struct ce_key_fields *command);
/* Returns a clause for each difference, apart from one in the order. */
struct ce_strings ce_terms_compare(struct ce_arena *arena, const struct ce_terms *earlier,
                                   const struct ce_terms *now);

#endif
