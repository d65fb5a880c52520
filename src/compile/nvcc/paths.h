/* Which of a call's paths its result holds. A path there is either what nvcc would have written, or
 * a relative name of the same file. cudaenv-compile(1) has the rules. */
#ifndef CUDAENV_COMPILE_NVCC_PATHS_H
#define CUDAENV_COMPILE_NVCC_PATHS_H

#include "replay.h"

/* This starts a line of PTX that names a source. */
#define CE_FILE_DIRECTIVE "\n\t.file"

/* What cicc's output depends on, besides its options. */
enum ce_dependence {
    CE_DEPENDS_ON_TOKENS,
    CE_DEPENDS_ON_LINES, /* It has line information, whose paths can be changed afterwards. */
    CE_DEPENDS_ON_PLACE, /* It holds lines and paths in a form that cannot be changed. */
};

enum ce_dependence ce_cicc_dependence(const struct ce_action *action);

/* These five follow the passes. */

/* Says whether a line that moves can change the result. */
bool ce_paths_lines_matter(const struct ce_replay *replay);
/* Says whether debug and line information get relative names. */
bool ce_paths_shares_debug(const struct ce_replay *replay);
/* Returns the folders for which the host compiler is to write relative names. */
struct ce_hidden_folders ce_paths_to_hide(const struct ce_replay *replay);
/* Returns the paths that the result is sure to hold, apart from those behind the module id. */
ce_binding ce_paths_expected(const struct ce_replay *replay);
/* Says whether the steps, now that they are made, have put more than those into the result. */
bool ce_paths_have_leaked(const struct ce_replay *replay);

/* With line information, ptxas notes each source's size and time. The time differs in every clone,
 * so a result keeps the one that it was made with. */
void ce_key_add_source_size(struct ce_key_fields *key, const char *path);

/* cicc names files in the stub, in its messages and in the PTX's line information. The first of
 * these puts placeholders for the roots there, and says whether it knew every name. The second
 * gives such a result the paths of this call. */
bool ce_paths_abstract(const struct ce_job *job, const struct ce_action *cicc,
                       struct ce_arena *arena, struct ce_action_result *result);
void ce_paths_expand(const struct ce_job *job, const struct ce_action *cicc, struct ce_arena *arena,
                     struct ce_action_result *result);
/* Gives relative names to the files in the PTX that the action has written. */
bool ce_paths_make_relative(const struct ce_job *job, const struct ce_action *cicc,
                            struct ce_error *err);

/* The first gives a name of its own to every file in the stub's markers. The second then says
 * whether the host compiler's messages have a position from there. */
bool ce_paths_mark_stale(const struct ce_job *job, const struct ce_action *cicc,
                         struct ce_error *err);
bool ce_paths_show_stale(struct ce_messages messages);

#endif
