/* NVIDIA's .run and .exe installers, read as archives and never run. */
#ifndef CUDAENV_TOOLKIT_SOURCE_INSTALLER_H
#define CUDAENV_TOOLKIT_SOURCE_INSTALLER_H

#include "cudaenv/base/context.h"
#include "cudaenv/toolkit/catalog/archive.h"

/* Returns the releases that NVIDIA publishes only as installers. */
struct ce_versions ce_installer_releases(struct ce_arena *arena,
                                         const struct ce_platform *platform);
/* Appends an archive for each component that the installer of this release may hold. */
bool ce_installer_add_archives(const struct ce_context *context,
                               struct ce_release_contents *contents, struct ce_error *err);

/* The payload is the archive inside an installer. */
struct ce_payload {
    uint64_t offset;
    bool windows;
};

/* Looks for the payload in the first bytes of a file. Returns false when there is none. */
bool ce_payload_find(const unsigned char *head, size_t size, struct ce_payload *payload);

#endif
