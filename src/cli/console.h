/* Messages, progress and errors on stderr. Any message may quote what the user gave, and a secret
 * may have been given in the wrong place, so each is searched for secrets before it is printed. */
#ifndef CUDAENV_CLI_CONSOLE_H
#define CUDAENV_CLI_CONSOLE_H

#include "cudaenv/base/context.h"

/* Shows messages from `least` up: bars on a terminal, and plain lines elsewhere and in CI. */
struct ce_events console_events(enum ce_level least);
void console_error(const struct ce_error *err);

/* Takes note of the command line, which ends with NULL and must last as long as the process. */
void secrets_note_arguments(char *const *words);
/* Returns the text without the credentials of any address in it, and without the values of the
 * variables that hold secrets. */
const char *secrets_hide(struct ce_arena *arena, const char *text, bool is_error);
/* Returns as much of an argument that has no place as is known to be harmless: a plain word, a
 * number, the name of a file, or the host of an address. */
const char *secrets_show_stray(struct ce_arena *arena, const char *word);

#endif
