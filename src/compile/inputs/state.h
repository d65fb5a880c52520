/* Compares the inputs of an earlier compile with what is on the disk now. */
#ifndef CUDAENV_COMPILE_INPUTS_STATE_H
#define CUDAENV_COMPILE_INPUTS_STATE_H

#include "compile/record/key.h"
#include "compile/record/records.h"
#include "view.h"

/* Finds a program as nvcc would, with `folders` before PATH. ccache's links are passed over, as
 * ccache itself passes over them. Returns NULL when there is none. */
const char *ce_input_find_program(const struct ce_job *job, const char *folders, const char *name);
bool ce_is_same_file(const char *a, const char *b);
/* Returns a text that is the same for all names of one file. */
const char *ce_inode_name(struct ce_arena *arena, const struct ce_stat *stat);

/* Gives the digest of a file. That of a large one, such as a compiler, is kept in the local cache
 * for as long as the file stays unchanged. */
bool ce_input_digest(const struct ce_job *job, const char *path, struct ce_digest *digest,
                     struct ce_error *err);

/* Sums up what steers the search for headers, besides the inputs' types and contents:
 *
 * - Which search folders are one folder, since the compiler then drops all but one.
 * - Where the system headers really are. GCC reports such a header by its real path if that is the
 *   shorter one, and looks there for what it includes.
 * - Which files "#pragma once" takes for one. For GCC those have equal contents and were modified
 *   in the same second, and for Clang they have one inode. The toolkit's headers are left out: many
 *   of Thrust's are alike, and they work whatever times an installer gives them. */
struct ce_digest ce_inputs_layout(const struct ce_job *job, struct ce_view *view,
                                  const struct ce_inputs *inputs);

/* Says whether every input is as recorded, by reading the files. `digests` starts zeroed and saves
 * reading a file again for another list; the caller frees it. */
bool ce_inputs_match(const struct ce_job *job, struct ce_view *view, const struct ce_inputs *inputs,
                     struct ce_map *digests);

/* The inputs' metadata. While its digest stays the same, so do the inputs. */
struct ce_fingerprint {
    struct ce_digest digest;
    /* A path may have led to another file at the view's time. Otherwise the files have been as they
     * are since then, so what was read of them in between is what they hold. */
    bool may_have_moved;
};

/* Reads no file. Returns false when an input is no longer as recorded in type or place, or when a
 * file may have changed at the view's time or later. */
bool ce_inputs_fingerprint(const struct ce_job *job, struct ce_view *view,
                           const struct ce_inputs *inputs, struct ce_fingerprint *fingerprint);

#endif
