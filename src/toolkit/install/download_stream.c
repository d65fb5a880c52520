#include "download_stream.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/net/address.h"

#include <inttypes.h>
#include <stdlib.h>

#define BLOCK_SIZE (256 * CE_KIB)
#define WRONG_FILE_HINT                                                                            \
    "the server or mirror has a wrong or damaged file; try again later, or another source"

static bool fail_size(const struct ce_feed *feed, uint64_t size, struct ce_error *err)
{
    ce_error_set(err, CE_INTEGRITY, "%s is %s than the %" PRIu64 " bytes expected",
                 ce_path_name(feed->archive->file),
                 size < feed->archive->size ? "shorter" : "longer", feed->archive->size);
    return ce_hint(err, WRONG_FILE_HINT);
}

bool ce_feed_open(const struct ce_context *context, struct ce_feeds *all,
                  const struct ce_archive *archive, struct ce_error *err)
{
    struct ce_feed *feed = &all->items[all->count++];
    struct ce_stat stat;
    *feed = (struct ce_feed){.all = all, .archive = archive, .hash = ce_sha256_new()};
    if (!ce_address_is_remote(archive->address)) {
        feed->received = archive->size;
        feed->download_ended = true;
        return ce_os_open(archive->address, CE_OPEN_READ, &feed->file, err) &&
               ce_os_file_stat(&feed->file, &stat, err) &&
               (stat.size == archive->size || fail_size(feed, stat.size, err));
    }
    feed->part = ce_format(context->arena, "%s/downloads/%s.part", context->home,
                           ce_digest_hex(&archive->sha256).text);
    if (!ce_make_parents(feed->part, err) ||
        !ce_os_open(feed->part, CE_OPEN_UPDATE, &feed->file, err) ||
        !ce_os_file_stat(&feed->file, &stat, err))
        return false;
    feed->received = CE_MIN(stat.size, archive->size);
    feed->resumed = feed->received > 0;
    return true;
}

void ce_feeds_close(struct ce_feeds *all)
{
    CE_EACH (feed, all) {
        ce_os_close_quietly(&feed->file);
        ce_sha256_free(feed->hash);
        if (!feed->received)
            ce_remove_tree_quietly(feed->part);
    }
}

static void begin_change(struct ce_feeds *all)
{
    pthread_mutex_lock(&all->mutex);
}

static void end_change(struct ce_feeds *all)
{
    pthread_cond_broadcast(&all->changed);
    pthread_mutex_unlock(&all->mutex);
}

void ce_feeds_cancel(struct ce_feeds *all)
{
    begin_change(all);
    all->cancelled = true;
    end_change(all);
}

static bool receive(void *user, const void *bytes, size_t size, struct ce_error *err)
{
    struct ce_feed *feed = user;
    if (size > feed->archive->size - feed->received)
        return fail_size(feed, feed->received + size, err);
    if (!ce_os_write(&feed->file, feed->received, bytes, size, err))
        return false;
    pthread_mutex_lock(&feed->all->mutex);
    if (feed->reading && feed->received == feed->consumed)
        pthread_cond_broadcast(&feed->all->changed);
    feed->received += size;
    pthread_mutex_unlock(&feed->all->mutex);
    return true;
}

bool ce_feed_download(struct ce_feed *feed, struct ce_http *http, struct ce_error *err)
{
    struct ce_http_request request = {
        .url = feed->archive->address,
        .offset = feed->received,
        .sink = receive,
        .user = feed,
        .cancelled = &feed->all->cancelled,
    };
    if (feed->received < feed->archive->size && !ce_http_send(http, &request, err))
        return false;
    if (feed->received < feed->archive->size)
        return fail_size(feed, feed->received, err);
    begin_change(feed->all);
    feed->download_ended = true;
    end_change(feed->all);
    return true;
}

static bool is_ready(const struct ce_feed *feed)
{
    return feed->reading && (feed->consumed < feed->received || feed->download_ended);
}

static bool has_turn(const struct ce_feed *feed)
{
    unsigned ahead = 0;
    for (const struct ce_feed *other = feed->all->items; other != feed; other++)
        ahead += is_ready(other);
    return is_ready(feed) && ahead < feed->all->turns;
}

/* The bytes of the last read count as consumed only now, when the reader is back for more. */
static size_t wait_for_turn(struct ce_feed *feed)
{
    struct ce_feeds *all = feed->all;
    pthread_mutex_lock(&all->mutex);
    feed->reading = true;
    feed->consumed += feed->lent;
    if (!is_ready(feed))
        pthread_cond_broadcast(&all->changed);
    while (!all->cancelled && !has_turn(feed))
        pthread_cond_wait(&all->changed, &all->mutex);
    feed->lent = CE_MIN(feed->received - feed->consumed, BLOCK_SIZE);
    pthread_mutex_unlock(&all->mutex);
    return feed->lent;
}

bool ce_feed_read(void *user, const void **bytes, size_t *size, struct ce_error *err)
{
    struct ce_feed *feed = user;
    size_t wanted = wait_for_turn(feed);
    if (feed->all->cancelled)
        return ce_fail(err, CE_INTERRUPTED, "interrupted");
    if (!feed->block)
        feed->block = ce_resize(NULL, BLOCK_SIZE, 1);
    if (!ce_os_read(&feed->file, feed->consumed, feed->block, wanted, size, err))
        return false;
    ce_sha256_add(feed->hash, feed->block, *size);
    *bytes = feed->block;
    return *size == wanted ? ce_os_check_interrupt(err)
                           : fail_size(feed, feed->consumed + *size, err);
}

bool ce_feed_verify(struct ce_feed *feed, struct ce_error *err)
{
    const void *bytes;
    for (size_t size = 1; size;)
        if (!ce_feed_read(feed, &bytes, &size, err))
            return false;
    struct ce_digest actual = ce_sha256_finish(feed->hash);
    if (ce_digest_equal(&actual, &feed->archive->sha256))
        return true;
    ce_error_set(err, CE_INTEGRITY, "%s has the SHA-256 %s, not %s",
                 ce_path_name(feed->archive->file), ce_digest_hex(&actual).text,
                 ce_digest_hex(&feed->archive->sha256).text);
    return ce_hint(err, WRONG_FILE_HINT);
}

void ce_feed_end(struct ce_feed *feed, bool discard)
{
    begin_change(feed->all);
    feed->reading = false;
    end_change(feed->all);
    free(feed->block);
    feed->block = NULL;
    if (discard)
        ce_remove_tree_quietly(feed->part);
}
