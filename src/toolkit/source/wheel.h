/* One of NVIDIA's wheels. It keeps its files below a folder such as nvidia/cu13 or nvidia/cudnn,
 * and lists their digests in RECORD. */
#ifndef CUDAENV_TOOLKIT_SOURCE_WHEEL_H
#define CUDAENV_TOOLKIT_SOURCE_WHEEL_H

#include "unpack.h"

/* The parts of a name such as "nvidia_nvtx-13.0.85-py3-none-win_amd64.whl". */
struct ce_wheel_name {
    const char *project; /* as an index spells it: "nvidia-nvtx" */
    const char *version;
    const char *platform;  /* the first of its platform tags */
    const char *dist_info; /* the folder of its metadata */
};

/* Fails with CE_INTEGRITY for a file that is not named as a wheel is. */
bool ce_wheel_name_parse(struct ce_arena *arena, const char *file, struct ce_wheel_name *name,
                         struct ce_error *err);

/* These two are the `unpack` and the `arrange` of struct ce_source. */
bool ce_wheel_unpack(struct ce_unpacker *unpacker, struct ce_error *err);
bool ce_wheel_arrange(struct ce_arena *arena, const struct ce_platform *platform,
                      const char *component, const char **path);

#endif
