/* Messages, progress and errors on stderr. */
#ifndef CUDAENV_CLI_CONSOLE_H
#define CUDAENV_CLI_CONSOLE_H

#include "cudaenv/base/context.h"

/* Shows messages from `least` up: bars on a terminal, and plain lines elsewhere and in CI. */
struct ce_events console_events(enum ce_level least);
void console_error(const struct ce_error *err);

#endif
