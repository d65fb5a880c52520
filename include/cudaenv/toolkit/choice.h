/* Decides which version a command means, from its argument, the environment and files. */
#ifndef CUDAENV_TOOLKIT_CHOICE_H
#define CUDAENV_TOOLKIT_CHOICE_H

#include "cudaenv/toolkit/toolkit.h"

#define CE_PIN_FILE ".cuda-version"

enum ce_chooser {
    CE_BY_ARGUMENT,
    CE_BY_VARIABLE,
    CE_BY_PIN,
    CE_BY_DEFAULT,
};

struct ce_choice {
    struct ce_version version;
    enum ce_chooser by;
    const char *origin; /* This names the variable or the file. It is NULL for an argument. */
};

/* Takes the first of `argument`, CUDAENV_VERSION in `environment`, the nearest pin upwards and the
 * default. Fails with CE_NOT_FOUND when there is none. */
bool ce_choose(const struct ce_context *context, const char *argument,
               const struct ce_strings *environment, struct ce_choice *choice,
               struct ce_error *err);
/* Opens the chosen toolkit; an error says what chose it. */
bool ce_choice_open(const struct ce_context *context, const struct ce_choice *choice,
                    const struct ce_platform *platform, struct ce_toolkit *toolkit,
                    struct ce_error *err);

/* A version file is data: one version, with any blank lines and "#" comments around it. */
bool ce_version_file_read(struct ce_arena *arena, const char *path, struct ce_version *version,
                          struct ce_error *err);
/* Replaces the version in one step, and keeps the comments of a valid file that is there. */
bool ce_version_file_write(struct ce_arena *arena, const char *path, struct ce_version version,
                           struct ce_error *err);

/* Returns the version file that holds the user's default. */
const char *ce_default_path(const struct ce_context *context);
bool ce_default_set_if_none(const struct ce_context *context, struct ce_version release,
                            struct ce_error *err);
/* Forgets a default that no installed toolkit matches. */
bool ce_default_drop_if_stale(const struct ce_context *context, struct ce_error *err);

#endif
