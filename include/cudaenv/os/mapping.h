/* Files mapped into memory, for libraries that need all of their input or output in one piece. */
#ifndef CUDAENV_OS_MAPPING_H
#define CUDAENV_OS_MAPPING_H

#include "cudaenv/os/os.h"

/* Zeroed means that nothing is mapped. */
struct ce_mapping {
    unsigned char *bytes;
    size_t size;
};

/* Both take a size above 0, and fail with CE_UNSUPPORTED where the file cannot be mapped. */

/* Maps the first `size` bytes of a file, which must have that many, for reading. */
bool ce_os_map_input(const struct ce_file *file, size_t size, struct ce_mapping *mapping,
                     struct ce_error *err);
/* Gives an empty file this size and maps it for writing. The disk space is reserved first, so a
 * full disk is an error here and never a crash later. */
bool ce_os_map_output(const struct ce_file *file, size_t size, struct ce_mapping *mapping,
                      struct ce_error *err);
/* Accepts a zeroed mapping too. */
void ce_os_unmap(struct ce_mapping *mapping);

#endif
