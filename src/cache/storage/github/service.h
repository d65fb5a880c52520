/* The calls of GitHub's cache service v2, of its blob storage, and of its REST API. */
#ifndef CUDAENV_CACHE_STORAGE_GITHUB_SERVICE_H
#define CUDAENV_CACHE_STORAGE_GITHUB_SERVICE_H

#include "cudaenv/net/http.h"

struct ce_service {
    struct ce_arena *arena;
    struct ce_http *http;
    const char *url;
    char *authorization;
};

struct ce_service_item {
    const char *key; /* NULL for a miss */
    const char *url; /* signed, and good for some minutes */
    uint64_t size;   /* from a listing, as are the rest */
    int64_t used;
    int64_t id;
};

struct ce_service_items {
    CE_VECTOR(struct ce_service_item);
};

/* Free `http` when done. */
bool ce_service_open(const struct ce_context *context, struct ce_service *service,
                     struct ce_error *err);
/* The key itself, or else the newest that starts with it. */
bool ce_service_find(const struct ce_service *service, const char *key,
                     struct ce_service_item *item, struct ce_error *err);
/* CE_EXISTS when the key is saved, or reserved by a writer who may have died. */
bool ce_service_create(const struct ce_service *service, const char *key,
                       struct ce_service_item *item, struct ce_error *err);
/* Sends the request's upload as the block of that number, from 0. */
bool ce_service_put_block(const struct ce_service *service, const struct ce_service_item *item,
                          unsigned number, struct ce_http_request *request, struct ce_error *err);
/* Joins the blocks and publishes them. */
bool ce_service_finish(const struct ce_service *service, const struct ce_service_item *item,
                       unsigned blocks, uint64_t size, struct ce_error *err);

/* These two need GITHUB_TOKEN, and see every branch. */
bool ce_service_list(const struct ce_service *service, const char *prefix,
                     struct ce_service_items *items, struct ce_error *err);
bool ce_service_delete(const struct ce_service *service, const struct ce_service_item *item,
                       struct ce_error *err);

#endif
