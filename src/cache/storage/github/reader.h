/* Reading objects out of the blobs that the cache service keeps. Any thread may call these. */
#ifndef CUDAENV_CACHE_STORAGE_GITHUB_READER_H
#define CUDAENV_CACHE_STORAGE_GITHUB_READER_H

#include "blob.h"
#include "service.h"

struct ce_github_reader;

struct ce_github_reader *ce_github_reader_new(const struct ce_service *service);
void ce_github_reader_free(struct ce_github_reader *reader);
/* Makes the members of a saved blob and of its bases readable. A base that is gone is
 * CE_INTEGRITY. */
bool ce_github_reader_open(struct ce_github_reader *reader, const struct ce_service_file *file,
                           struct ce_error *err);
/* Reads a member as a storage does, except that an unknown name is CE_INTEGRITY. */
bool ce_github_reader_read(struct ce_github_reader *reader, const char *name, uint64_t offset,
                           uint64_t size, struct ce_buf *bytes, struct ce_error *err);
/* Returns the open blob that holds this member, if a new blob may name it as a base, and
 * otherwise NULL. */
const struct ce_blob_base *ce_github_reader_base_for(struct ce_github_reader *reader,
                                                     const char *name);

#endif
