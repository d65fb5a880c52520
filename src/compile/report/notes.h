/* A history is found only by its command. So each compile that is no direct hit also leaves a note
 * under its file, from which a later one with another command learns what has changed. Notes are
 * local results, which gc frees like any other. They decide no hit. */
#ifndef CUDAENV_COMPILE_REPORT_NOTES_H
#define CUDAENV_COMPILE_REPORT_NOTES_H

#include "command.h"

struct ce_note {
    struct ce_digest command; /* It is the key of the history. */
    struct ce_terms terms;
    const char *source; /* These three are absolute. */
    const char *output;
    const char *folder;
    struct ce_digest contents; /* They are the source's. */
    struct ce_roots roots;
    const char *obstacle; /* It says why the compile left no candidate, and is otherwise "". */
    int64_t written;      /* It is a time of ce_os_now. */
};

struct ce_notes {
    CE_VECTOR(struct ce_note);
};

/* Stores the note, and returns the latest earlier ones for sources of the same name. Those for the
 * same output come first, and then the newest. Of two compiles at once, one may lose its note under
 * the name, and still has the one under its output. */
struct ce_notes ce_notes_exchange(const struct ce_job *job, const struct ce_note *note);

#endif
