/* Wheels: their names, downloading them, and unpacking them into the standard layout. */
#ifndef CUDAENV_TOOLKIT_SOURCE_PYPI_WHEEL_H
#define CUDAENV_TOOLKIT_SOURCE_PYPI_WHEEL_H

#include "cudaenv/toolkit/source.h"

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

/* Returns the link to `file` in a project's page of a simple index (PEP 503), or NULL. */
const char *ce_index_page_link(struct ce_arena *arena, const char *page, const char *file);
/* Sets the address of each archive from the index, which may also be a folder of wheels. */
bool ce_wheels_find_in_index(const struct ce_context *context, const char *index,
                             struct ce_archives *archives, struct ce_error *err);
/* Has the machine's pip or uv download the archives into `scratch`, and sets their addresses. */
bool ce_wheels_download_with_client(const struct ce_context *context, struct ce_archives *archives,
                                    const char *scratch, struct ce_error *err);

/* This is the `unpack` of the source. */
bool ce_wheel_unpack(struct ce_unpacker *unpacker, struct ce_error *err);

#endif
