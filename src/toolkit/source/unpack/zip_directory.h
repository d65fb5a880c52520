/* The central directory of a zip file, which says where each member's compressed bytes are.
 * libarchive gives no access to those, and so cannot feed a faster inflater or several threads. */
#ifndef CUDAENV_TOOLKIT_SOURCE_UNPACK_ZIP_DIRECTORY_H
#define CUDAENV_TOOLKIT_SOURCE_UNPACK_ZIP_DIRECTORY_H

#include "cudaenv/core/memory.h"

struct ce_zip_member {
    const char *name;
    const unsigned char *data; /* points into the zip */
    uint64_t data_size;
    uint64_t size; /* once it is unpacked */
    bool deflated; /* otherwise it is stored as it is */
    uint32_t mode; /* a Unix file type and permissions, or 0 from other systems */
    int64_t modified;
};

struct ce_zip_members {
    CE_VECTOR(struct ce_zip_member);
};

/* Lists the members of a whole zip file, Zip64 included. Anything malformed, encrypted or
 * compressed in another way than deflate is CE_INTEGRITY, as are more than `limit` members. */
bool ce_zip_read_directory(struct ce_arena *arena, const unsigned char *bytes, size_t size,
                           uint64_t limit, struct ce_zip_members *members, struct ce_error *err);

#endif
