/* Assembling gives a toolkit's root the files that its archives have in the store. */
#ifndef CUDAENV_TOOLKIT_INSTALL_ASSEMBLE_H
#define CUDAENV_TOOLKIT_INSTALL_ASSEMBLE_H

#include "tree.h"

/* Tells whether CUDAENV_LINK_MODE lets trees share files, or fails for an unknown value. */
bool ce_link_mode_shares(struct ce_arena *arena, bool *shares, struct ce_error *err);

/* Makes or changes the tree at the toolkit's root, and sets its `bytes`. `previous` is the toolkit
 * that it replaces, or NULL. Files that the user added or edited are kept. Where one is in the way
 * of a new file, CE_KEEP_EDITS fails, and a repair saves it elsewhere.
 *
 * In a home, the new tree is staged and then swapped in with one rename. Where the folder cannot be
 * swapped, and for a prefix, only the files that differ are staged, and they are moved in one by
 * one. If that is cut short, the same call finishes it. A prefix needs no session. The caller has
 * checked the toolkit's archives in the store. */
bool ce_assemble(const struct ce_context *context, struct ce_home_session *session,
                 struct ce_toolkit *toolkit, const struct ce_toolkit *previous,
                 enum ce_edited_files edits, struct ce_error *err);

#endif
