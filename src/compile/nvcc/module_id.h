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

/* Returns a random id with its process id padded, so that it is as long as any other of its source.
 */
const char *ce_module_id_padded(struct ce_arena *arena, const char *id);
/* Changes the id in cudafe++'s output. Returns false if it is in more than a namespace's name. */
bool ce_module_id_rename_namespace(struct ce_arena *arena, const char *old_id, const char *new_id,
                                   const char **code);

/* Changes the id in text or in a cubin. Returns false where that would not give what the tools
 * write for the new id: in other binary output, or where an id of another length stands, since
 * mangled names spell that out. */
bool ce_module_id_replace(struct ce_arena *arena, const char *old_id, const char *new_id,
                          struct ce_bytes *output);
/* Does that to a result's outputs and messages. */
bool ce_module_id_adapt(struct ce_arena *arena, const char *id, struct ce_action_result *result);

/* Returns the paths that the id ties the graph's output to. That is none unless the output exports
 * the id, and otherwise what keeps nvcc's ids apart: the source, and for a random id the output. */
ce_binding ce_module_id_binding(const struct ce_graph *graph, const char *id,
                                struct ce_bytes output);

#endif
