/* What "env --hook" does when the script of "init" calls it. */
#ifndef CUDAENV_CLI_TOOLKIT_HOOK_H
#define CUDAENV_CLI_TOOLKIT_HOOK_H

#include "cli/command.h"

enum hook_event {
    HOOK_START,  /* The shell has just loaded the script. */
    HOOK_CD,     /* The working directory has changed. */
    HOOK_PROMPT, /* PATH has changed since the last prompt. */
};

bool hook_event_parse(const char *name, enum hook_event *event, struct ce_error *err);
/* Gives the environment that the shell should have, or returns false when `current` is right. This
 * cannot fail, because a hook must never fail a cd. */
bool hook_update(struct invocation *cli, enum hook_event event, const struct ce_strings *current,
                 struct ce_strings *wanted);

#endif
