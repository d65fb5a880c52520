/* Compares the inputs of an earlier compile with what is on the disk now. */
#ifndef CUDAENV_COMPILE_INPUTS_STATE_H
#define CUDAENV_COMPILE_INPUTS_STATE_H

#include "compile/job.h"
#include "cudaenv/base/map.h"

/* A file's times move in ticks, so two edits this close together can leave the same times. */
#define CE_FILE_TICK (CE_SECOND / 50)

/* Finds a program as nvcc would, with `folders` before PATH. ccache's links are passed over, as
 * ccache itself passes over them. Returns NULL when there is none. */
const char *ce_input_find_program(const struct ce_job *job, const char *folders, const char *name);
bool ce_is_same_file(const char *a, const char *b);

/* Gives the digest of a file. That of a large one, such as a compiler, is kept in the local store
 * for as long as the file stays unchanged. */
bool ce_input_digest(const struct ce_job *job, const char *path, struct ce_digest *digest,
                     struct ce_error *err);

/* Sums up which inputs "#pragma once" takes for one file. For GCC those have equal contents and
 * were modified in the same second, and for Clang they have one inode. The toolkit's headers are
 * left out: many of Thrust's are alike, and they work whatever times an installer gives them. */
struct ce_digest ce_inputs_twins(const struct ce_job *job, const struct ce_inputs *inputs);

/* Says whether every input is as recorded, by reading the files. `digests` starts zeroed and saves
 * reading a file again for another list; the caller frees it. */
bool ce_inputs_match(const struct ce_job *job, const struct ce_inputs *inputs,
                     struct ce_map *digests);

/* Sums up the inputs' metadata without reading a file. Returns false when an input is no longer as
 * recorded in type or place, or when a file may have changed at `since` or later. So after files
 * were read, success proves that they have stayed as they were at `since`, and so does getting
 * the same fingerprint at any later time. */
bool ce_inputs_fingerprint(const struct ce_job *job, const struct ce_inputs *inputs, int64_t since,
                           struct ce_digest *fingerprint);

#endif
