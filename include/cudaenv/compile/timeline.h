/* Two pictures of the log. Both return the text of a file. */
#ifndef CUDAENV_COMPILE_TIMELINE_H
#define CUDAENV_COMPILE_TIMELINE_H

#include "cudaenv/compile/log.h"

/* The page needs no other file, and loads nothing. */
const char *ce_timeline_page(struct ce_arena *arena, const struct ce_compile_log *log);
/* The trace is in the JSON form of the Trace Event Format, which Perfetto reads. */
const char *ce_timeline_trace(struct ce_arena *arena, const struct ce_compile_log *log);

#endif
