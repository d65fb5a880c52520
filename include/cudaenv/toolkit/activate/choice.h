/* Decides which toolkit a command means, from its argument, the environment and files. */
#ifndef CUDAENV_TOOLKIT_ACTIVATE_CHOICE_H
#define CUDAENV_TOOLKIT_ACTIVATE_CHOICE_H

#include "cudaenv/toolkit/home/toolkit.h"

/* These are in the order of their rank. */
enum ce_chooser {
    CE_BY_ARGUMENT,
    CE_BY_VARIABLE,
    CE_BY_PIN,
    CE_BY_LOCK,
    CE_BY_DEFAULT,
};

struct ce_choice {
    struct ce_version version;
    enum ce_chooser by;
    const char *setting; /* This names the variable or the file. It is NULL for an argument. */
    const char *lock;    /* This is the nearest lock file upwards, or NULL. */
    /* When an activation named the version, this is the root of its toolkit, and otherwise NULL. */
    const char *active_root;
};

/* Takes the first of: `argument`, CUDAENV_VERSION in `environment`, the nearest pin or lock
 * upwards, the user's default and a shared home's default. A pin must agree with a lock in the same
 * folder, whose release it then means. Fails with CE_NOT_FOUND when there is none. */
bool ce_choose(const struct ce_context *context, const char *argument,
               const struct ce_strings *environment, struct ce_choice *choice,
               struct ce_error *err);
/* The same, but a pin comes before the lock beside it, which is not read. */
bool ce_choose_unchecked(const struct ce_context *context, const char *argument,
                         const struct ce_strings *environment, struct ce_choice *choice,
                         struct ce_error *err);
/* Opens the chosen toolkit; an error says what chose it. Where the version matches the release in
 * the lock, this prefers the lock's own tree. Next comes the active toolkit, if that named the
 * version. */
bool ce_choice_open(const struct ce_context *context, const struct ce_choice *choice,
                    const struct ce_platform *platform, struct ce_toolkit *toolkit,
                    struct ce_error *err);

/* The files that hold one version: a project's pin, and the user's default. */

#define CE_PIN_FILE ".cuda-version"

/* Replaces the version in one step, and keeps the comments. A file that cannot be read, or has
 * several versions, is an error. */
bool ce_version_file_write(struct ce_arena *arena, const char *path, struct ce_version version,
                           struct ce_error *err);

/* Fails if a file that holds something else has that name. */
bool ce_default_set(const struct ce_context *context, struct ce_version version,
                    struct ce_error *err);

#endif
