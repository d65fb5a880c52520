#include "reader.h"

#include "cudaenv/base/context.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"

#include <pthread.h>

/* Each base costs a restore one lookup, and is one more file whose eviction makes it miss. */
#define BASES_OFFERED 3
#define URL_RENEWALS 3

struct open_bundle {
    struct ce_github_reader *reader;
    struct ce_bundle_base identity;
    struct ce_bundle table;
    const char *url;
    bool reusable;
};

struct location {
    struct open_bundle *bundle;
    const struct ce_bundle_member *member;
};

struct ce_github_reader {
    const struct ce_service *service;
    pthread_mutex_t mutex;   /* guards the maps, and each bundle's `url` and `reusable` */
    struct ce_map locations; /* by the member's name */
    struct ce_map bundles;   /* by their digests */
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
    ce_map_free(&reader->bundles);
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
static bool renew_url(struct open_bundle *bundle, const char *expired, struct ce_error *err)
{
    struct ce_github_reader *reader = bundle->reader;
    struct ce_service_file file;
    bool ok = true;
    pthread_mutex_lock(&reader->mutex);
    if (bundle->url == expired) {
        ok = find_exact(reader->service, bundle->identity.key, &file, err) &&
             (file.key || ce_fail(err, CE_FAILED, "GitHub evicted the entry while it was read"));
        bundle->url = ok ? file.url : expired;
    }
    pthread_mutex_unlock(&reader->mutex);
    return ok;
}

static bool read_range(void *user, uint64_t offset, uint64_t size, struct ce_buf *bytes,
                       struct ce_error *err)
{
    struct open_bundle *bundle = user;
    struct ce_github_reader *reader = bundle->reader;
    size_t start = bytes->size;
    for (int renewals = 0;; renewals++) {
        pthread_mutex_lock(&reader->mutex);
        const char *url = bundle->url;
        pthread_mutex_unlock(&reader->mutex);
        ce_buf_truncate(bytes, start);
        if (ce_service_download(reader->service, url, offset, size, bytes, err))
            return true;
        if (err->kind != CE_DENIED || renewals == URL_RENEWALS || !renew_url(bundle, url, err))
            return false;
    }
}

static bool read_table(struct ce_github_reader *reader, const struct ce_service_file *file,
                       struct open_bundle **opened, struct ce_error *err)
{
    struct ce_arena *arena = reader->service->arena;
    struct open_bundle *bundle = *opened = CE_NEW(arena, struct open_bundle, 1);
    *bundle = (struct open_bundle){.reader = reader, .identity.key = file->key, .url = file->url};
    if (!ce_bundle_decode(arena, read_range, bundle, &bundle->table, err))
        return false;
    bundle->identity.digest = bundle->table.digest;
    return true;
}

/* A bundle, which comes first, and its bases. */
struct chain {
    struct ce_github_reader *reader;
    struct open_bundle *bundles[1 + CE_BUNDLE_BASE_LIMIT];
    size_t count;
};

/* After an eviction the base's key can be saved again with other packs, hence the digest. Looking
 * the base up also counts as a use, so the service evicts it no sooner than what builds on it. */
static bool open_base(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct chain *chain = user;
    struct ce_github_reader *reader = chain->reader;
    const struct ce_bundle_base *base = &chain->bundles[0]->table.bases.items[index];
    struct open_bundle **opened = &chain->bundles[1 + index];
    pthread_mutex_lock(&reader->mutex);
    *opened = ce_map_find(&reader->bundles, &base->digest, sizeof base->digest);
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
    uint64_t left = ce_bundle_end(&(*(struct open_bundle *const *)a)->table);
    uint64_t right = ce_bundle_end(&(*(struct open_bundle *const *)b)->table);
    return (left < right) - (left > right);
}

static void add_members(struct ce_github_reader *reader, struct open_bundle *bundle)
{
    ce_map_insert(&reader->bundles, &bundle->table.digest, sizeof bundle->table.digest, bundle);
    CE_EACH (member, &bundle->table.members) {
        struct location *location = ce_map_get(&reader->locations, member->name);
        if (!location) {
            location = CE_NEW(reader->service->arena, struct location, 1);
            ce_map_add(&reader->locations, member->name, location);
        }
        *location = (struct location){bundle, member};
    }
}

/* Only the largest bundles of a chain may be reused, so the next save uploads again what it needs
 * of the smallest. Chains thus stay short, and no save has to upload everything for that. */
bool ce_github_reader_open(struct ce_github_reader *reader, const struct ce_service_file *file,
                           struct ce_error *err)
{
    struct chain chain = {.reader = reader};
    if (!read_table(reader, file, &chain.bundles[0], err))
        return false;
    chain.count = 1 + chain.bundles[0]->table.bases.count;
    if (!ce_parallel(BASES_OFFERED, chain.count - 1, open_base, &chain, err))
        return false;
    pthread_mutex_lock(&reader->mutex);
    /* The bundle itself comes last, since a base may hold an older entry of the same name. */
    for (size_t i = chain.count; i--;)
        add_members(reader, chain.bundles[i]);
    ce_sort(chain.bundles, chain.count, sizeof(struct open_bundle *), largest_first);
    for (size_t i = 0; i < CE_MIN(chain.count, BASES_OFFERED); i++)
        chain.bundles[i]->reusable = true;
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
        return ce_fail(err, CE_INTEGRITY, "its bundle lacks %s", name);
    const struct ce_bundle_member *member = location.member;
    offset = CE_MIN(offset, member->size);
    return read_range(location.bundle, member->offset + offset, CE_MIN(size, member->size - offset),
                      bytes, err);
}

const struct ce_bundle_base *ce_github_reader_base_for(struct ce_github_reader *reader,
                                                       const char *name)
{
    pthread_mutex_lock(&reader->mutex);
    const struct location *location = ce_map_get(&reader->locations, name);
    const struct ce_bundle_base *base =
        location && location->bundle->reusable ? &location->bundle->identity : NULL;
    pthread_mutex_unlock(&reader->mutex);
    return base;
}
