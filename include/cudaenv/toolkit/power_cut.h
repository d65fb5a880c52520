/* A tree is published without a flush in a CI job, and on Windows, where only an administrator can
 * flush. Such a tree records the boot's id. After another boot, its files are read once before it
 * is used, since a power cut may have come between. */
#ifndef CUDAENV_TOOLKIT_POWER_CUT_H
#define CUDAENV_TOOLKIT_POWER_CUT_H

#include "cudaenv/toolkit/toolkit.h"

/* Tells whether ce_flush_before_publishing can be relied on in this run. */
bool ce_flush_is_certain(void);
/* Records the boot's id in a staged tree, whose CE_RECORD_FOLDER must exist. */
bool ce_tree_mark_unflushed(struct ce_arena *arena, const char *staged, struct ce_error *err);

/* Fails with CE_INTEGRITY if the toolkit is from before this boot and has lost content. It costs
 * one system call for a toolkit that was flushed or has passed before. */
bool ce_toolkit_check_after_boot(const struct ce_context *context, const struct ce_toolkit *toolkit,
                                 struct ce_error *err);
/* Tells whether the toolkit has lost content. It also looks at the sizes of a tree from this boot,
 * whose disk may have been copied or may have failed before it was written. */
bool ce_toolkit_lost_content(const struct ce_context *context, const struct ce_toolkit *toolkit);

#endif
