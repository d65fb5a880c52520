#include "reader.h"

#include "cudaenv/base/context.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"

#include <pthread.h>

/* Each base costs a restore one lookup, and is one more file whose eviction makes it miss. */
#define BASES_OFFERED 3
#define URL_RENEWALS 3

struct open_blob {
    struct ce_github_reader *reader;
    struct ce_blob_base identity;
    struct ce_blob table;
    const char *url;
    bool reusable;
};

struct location {
    struct open_blob *blob;
    const struct ce_blob_member *member;
};

struct ce_github_reader {
    const struct ce_service *service;
    pthread_mutex_t mutex;   /* guards the maps, and each blob's `url` and `reusable` */
    struct ce_map locations; /* by the member's name */
    struct ce_map blobs;     /* by their digests */
};

struct ce_github_reader *ce_github_reader_new(const struct ce_service *service)
{
    struct ce_github_reader *reader = CE_NEW(service->arena, struct ce_github_reader, 1);
    *reader = (struct ce_github_reader){.service = service, .mutex = PTHREAD_MUTEX_INITIALIZER};
    return reader;
}

void ce_github_reader_free(struct ce_github_reader *reader)
{
    ce_map_free(&reader->locations);
    ce_map_free(&reader->blobs);
}

/* Looks up exactly this key. On a miss, the file's key is NULL. */
static bool find_exact(const struct ce_service *service, const char *key,
                       struct ce_service_file *file, struct ce_error *err)
{
    if (!service->protocol->find(service, key, file, err))
        return false;
    if (file->key && !ce_equal(file->key, key))
        file->key = NULL;
    return true;
}

/* The mutex is held during the lookup, so that the threads that saw one URL expire renew it once.
 */
static bool renew_url(struct open_blob *blob, const char *expired, struct ce_error *err)
{
    struct ce_github_reader *reader = blob->reader;
    struct ce_service_file file;
    bool ok = true;
    pthread_mutex_lock(&reader->mutex);
    if (blob->url == expired) {
        ok = find_exact(reader->service, blob->identity.key, &file, err) &&
             (file.key || ce_fail(err, CE_FAILED, "GitHub evicted the entry while it was read"));
        blob->url = ok ? file.url : expired;
    }
    pthread_mutex_unlock(&reader->mutex);
    return ok;
}

static bool read_range(void *user, uint64_t offset, uint64_t size, struct ce_buf *bytes,
                       struct ce_error *err)
{
    struct open_blob *blob = user;
    struct ce_github_reader *reader = blob->reader;
    size_t start = bytes->size;
    for (int renewals = 0;; renewals++) {
        pthread_mutex_lock(&reader->mutex);
        const char *url = blob->url;
        pthread_mutex_unlock(&reader->mutex);
        ce_buf_truncate(bytes, start);
        if (ce_service_download(reader->service, url, offset, size, bytes, err))
            return true;
        if (err->kind != CE_DENIED || renewals == URL_RENEWALS || !renew_url(blob, url, err))
            return false;
    }
}

static bool read_table(struct ce_github_reader *reader, const struct ce_service_file *file,
                       struct open_blob **opened, struct ce_error *err)
{
    struct ce_arena *arena = reader->service->arena;
    struct open_blob *blob = *opened = CE_NEW(arena, struct open_blob, 1);
    *blob = (struct open_blob){.reader = reader, .identity.key = file->key, .url = file->url};
    if (!ce_blob_decode(arena, read_range, blob, &blob->table, err))
        return false;
    blob->identity.digest = blob->table.digest;
    return true;
}

/* A blob, which comes first, and its bases. */
struct chain {
    struct ce_github_reader *reader;
    struct open_blob *blobs[1 + CE_BLOB_BASE_LIMIT];
    size_t count;
};

/* After an eviction the base's key can be saved again with other packs, hence the digest. Looking
 * the base up also counts as a use, so the service evicts it no sooner than what builds on it. */
static bool open_base(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct chain *chain = user;
    struct ce_github_reader *reader = chain->reader;
    const struct ce_blob_base *base = &chain->blobs[0]->table.bases.items[index];
    struct open_blob **opened = &chain->blobs[1 + index];
    pthread_mutex_lock(&reader->mutex);
    *opened = ce_map_find(&reader->blobs, &base->digest, sizeof base->digest);
    pthread_mutex_unlock(&reader->mutex);
    if (*opened)
        return true;
    struct ce_service_file file;
    if (!find_exact(reader->service, base->key, &file, err) ||
        (file.key && !read_table(reader, &file, opened, err)))
        return false;
    return (*opened && ce_digest_equal(&(*opened)->table.digest, &base->digest)) ||
           ce_fail(err, CE_INTEGRITY, "the entry that it builds on was evicted");
}

static int largest_first(const void *a, const void *b)
{
    uint64_t left = ce_blob_end(&(*(struct open_blob *const *)a)->table);
    uint64_t right = ce_blob_end(&(*(struct open_blob *const *)b)->table);
    return (left < right) - (left > right);
}

static void add_members(struct ce_github_reader *reader, struct open_blob *blob)
{
    ce_map_insert(&reader->blobs, &blob->table.digest, sizeof blob->table.digest, blob);
    CE_EACH (member, &blob->table.members) {
        struct location *location = ce_map_get(&reader->locations, member->name);
        if (!location) {
            location = CE_NEW(reader->service->arena, struct location, 1);
            ce_map_add(&reader->locations, member->name, location);
        }
        *location = (struct location){blob, member};
    }
}

/* Only the largest blobs of a chain may be reused, so the next save uploads again what it needs
 * of the smallest. Chains thus stay short, and no save has to upload everything for that. */
bool ce_github_reader_open(struct ce_github_reader *reader, const struct ce_service_file *file,
                           struct ce_error *err)
{
    struct chain chain = {.reader = reader};
    if (!read_table(reader, file, &chain.blobs[0], err))
        return false;
    chain.count = 1 + chain.blobs[0]->table.bases.count;
    if (!ce_parallel(BASES_OFFERED, chain.count - 1, open_base, &chain, err))
        return false;
    pthread_mutex_lock(&reader->mutex);
    /* The blob itself comes last, since a base may hold an older entry of the same name. */
    for (size_t i = chain.count; i--;)
        add_members(reader, chain.blobs[i]);
    ce_sort(chain.blobs, chain.count, sizeof(struct open_blob *), largest_first);
    for (size_t i = 0; i < CE_MIN(chain.count, BASES_OFFERED); i++)
        chain.blobs[i]->reusable = true;
    pthread_mutex_unlock(&reader->mutex);
    return true;
}

bool ce_github_reader_read(struct ce_github_reader *reader, const char *name, uint64_t offset,
                           uint64_t size, struct ce_buf *bytes, struct ce_error *err)
{
    pthread_mutex_lock(&reader->mutex);
    const struct location *found = ce_map_get(&reader->locations, name);
    struct location location = found ? *found : (struct location){0};
    pthread_mutex_unlock(&reader->mutex);
    if (!found)
        return ce_fail(err, CE_INTEGRITY, "its blob lacks %s", name);
    const struct ce_blob_member *member = location.member;
    offset = CE_MIN(offset, member->size);
    return read_range(location.blob, member->offset + offset, CE_MIN(size, member->size - offset),
                      bytes, err);
}

const struct ce_blob_base *ce_github_reader_base_for(struct ce_github_reader *reader,
                                                     const char *name)
{
    pthread_mutex_lock(&reader->mutex);
    const struct location *location = ce_map_get(&reader->locations, name);
    const struct ce_blob_base *base =
        location && location->blob->reusable ? &location->blob->identity : NULL;
    pthread_mutex_unlock(&reader->mutex);
    return base;
}
