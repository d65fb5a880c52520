/* The module id, by which nvcc keeps the private names of one source apart from those of others. It
 * reads _CHECKSUM_NAME_TAIL: a checksum of the source's path, the source's name, and its first
 * external symbol. Without such a symbol, the tail is a random number and the process id.
 *
 * The linker takes two symbols with one name for the same thing. So an object that exports a name
 * with its id always has the id that nvcc gives it here. */
#ifndef CUDAENV_COMPILE_NVCC_MODULE_ID_H
#define CUDAENV_COMPILE_NVCC_MODULE_ID_H

#include "compile/graph/graph.h"

bool ce_module_id_is_random(const char *id);

/* Says whether an output of cicc may depend on the id. Only text can be searched. */
bool ce_module_id_is_in(struct ce_arena *arena, const char *id, struct ce_bytes output);
/* Changes the id in an output of cicc. Returns false where that would not give what cicc writes for
 * the new id: in binary output, or for an id of another length, which mangled names spell out. */
bool ce_module_id_replace(struct ce_arena *arena, const char *old_id, const char *new_id,
                          struct ce_bytes *output);

/* Returns the paths that the id ties the graph's output to. That is none unless the output exports
 * the id, and otherwise what keeps nvcc's ids apart: the source, and for a random id the output. */
ce_binding ce_module_id_binding(const struct ce_graph *graph, const char *id,
                                struct ce_bytes output);

#endif
