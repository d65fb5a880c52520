/* How installs and removals keep the user's default. */
#ifndef CUDAENV_TOOLKIT_ACTIVATE_CHOICE_PRIVATE_H
#define CUDAENV_TOOLKIT_ACTIVATE_CHOICE_PRIVATE_H

#include "cudaenv/toolkit/activate/choice.h"

/* Makes the release the default unless there is one. */
bool ce_default_set_if_none(const struct ce_context *context, struct ce_version release,
                            struct ce_error *err);
/* Forgets a default that no installed toolkit matches. */
bool ce_default_drop_if_stale(const struct ce_context *context, struct ce_error *err);

#endif
