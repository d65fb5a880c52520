/* GitHub's cache service, which keeps files under keys that can be written only once.
 *
 * It has two protocols. github.com speaks version 2. GitHub Enterprise Server, act, Gitea and
 * Forgejo speak version 1. Any thread may make these calls. */
#ifndef CUDAENV_CACHE_STORAGE_GITHUB_SERVICE_H
#define CUDAENV_CACHE_STORAGE_GITHUB_SERVICE_H

#include "cudaenv/base/json.h"
#include "cudaenv/net/http.h"

/* The service keeps files of different versions apart, and so keeps ours from those of
 * actions/cache. This is the SHA-256 of "cudaenv bundle 1", and is the same for every format. */
#define CE_SERVICE_FILE_VERSION "32a76ae54dc645765cb25027a90da7db08b03551d34e60a5b9619046be59fa05"

struct ce_service {
    const struct ce_service_protocol *protocol;
    const struct ce_context *context;
    struct ce_arena *arena;
    struct ce_http *http;
    struct ce_url url;
    const char *token; /* NULL where a service of version 1 needs none */
};

/* A file that is saved, or reserved for an upload. */
struct ce_service_file {
    const char *key;
    const char *url; /* It holds a secret, and a signed one expires after some minutes. */
};

/* One stretch of a file. Blocks may be uploaded in any order, and several at once. */
struct ce_service_block {
    unsigned number; /* counts from 0, in the order of the offsets */
    uint64_t offset;
    const void *bytes;
    uint64_t size;
};

struct ce_service_protocol {
    /* Finds the key itself, or else the newest key that starts with it. On a miss, the file's key
     * is NULL. */
    bool (*find)(const struct ce_service *service, const char *key, struct ce_service_file *file,
                 struct ce_error *err);
    /* Fails with CE_EXISTS when the key is saved, or is reserved by a writer who may have died. */
    bool (*reserve)(const struct ce_service *service, const char *key, struct ce_service_file *file,
                    struct ce_error *err);
    /* This and `commit` fail with CE_DENIED once the reservation has expired. */
    bool (*upload)(const struct ce_service *service, const struct ce_service_file *file,
                   const struct ce_service_block *block, struct ce_error *err);
    /* Joins the blocks, which have `size` bytes in all, and publishes the file. */
    bool (*commit)(const struct ce_service *service, const struct ce_service_file *file,
                   unsigned blocks, uint64_t size, struct ce_error *err);
};

/* Chooses the protocol by the runner's variables, and sends no request. Where they name no service,
 * this fails with CE_UNAVAILABLE, as does any call that is throttled for too long. */
bool ce_service_open(const struct ce_context *context, struct ce_service *service,
                     struct ce_error *err);
void ce_service_close(struct ce_service *service);
/* Appends up to `size` bytes of a saved file. An expired URL is CE_DENIED. */
bool ce_service_download(const struct ce_service *service, const char *url, uint64_t offset,
                         uint64_t size, struct ce_buf *bytes, struct ce_error *err);

/* Returns the text of whichever of two members the object has, or "". */
const char *ce_service_text(const struct ce_service *service, const json_t *object,
                            const char *name, const char *other_name);

#endif
