/* A receipt is a local result for one item that this machine has added to a list. Its value is the
 * list with only that item, and its parts are the results that the item needs. So nothing goes to a
 * remote unless a compile that may write there has used it, and a list, which may have items of any
 * project, never goes there whole. */
#include "outbox.h"

#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/detach.h"

#include <inttypes.h>

#define FOLDER "outbox"
#define PARALLEL_RECEIPTS 8
#define PAUSE_SECONDS 60
/* The hits of one build come close together, and one process is to serve them all. */
#define LINGERING (CE_SECOND / 5)
/* Nobody waits for these requests, so each may take this long, and more for its bytes. */
#define REQUEST_TIME (30 * CE_SECOND)
#define TIME_PER_BYTE (CE_SECOND / 100000)
/* A receipt has whole results among its parts, and those have steps. */
#define PART_DEPTH 2
#define HEX_SIZE (2 * sizeof(struct ce_digest))

static struct ce_digest receipt_key(const struct ce_list_item *item)
{
    const struct ce_digest content = ce_sha256_of(item->bytes, item->size);
    struct ce_buf bytes = {0};
    ce_put_text(&bytes, "cudaenv receipt");
    ce_put_digest(&bytes, item->list);
    ce_put_digest(&bytes, &content);
    return ce_digest_finish(&bytes);
}

/* Users who share a local cache do not share their credentials, so each has an outbox. */
static const char *outbox_name(const struct ce_results *results)
{
    struct ce_arena *arena = results->local->arena;
    const char *user = ce_os_user_folder(arena);
    return ce_text_digest(
        arena, ce_format(arena, "%" PRIu64 " %s", results->destination, user ? user : ""), 16);
}

static const char *outbox_path(const struct ce_results *results, const char *rest)
{
    const struct ce_cache *local = results->local;
    return ce_cache_path(local,
                         ce_format(local->arena, FOLDER "/%s-%s", outbox_name(results), rest));
}

/* Readers that check signatures could use nothing from a job that checks them and cannot sign. */
static bool can_vouch_for(const struct ce_results *results, const struct ce_result *result)
{
    const struct ce_trust *trust = &results->local->trust;
    return !trust->keys.count || (trust->signing_key && !result->notes.rests_on_unchecked);
}

static void post(struct ce_results *results, const struct ce_list_item *item,
                 const struct ce_result *receipt)
{
    const struct ce_context *context = results->local->context;
    struct ce_error err;
    if (context->offline || !can_vouch_for(results, receipt) ||
        !ce_result_remote_can_write(results->remote) ||
        ce_is_flagged(context, outbox_name(results), PAUSE_SECONDS))
        return;
    const char *path =
        outbox_path(results, ce_format(context->arena, "%s-%s", ce_digest_hex(item->list).text,
                                       ce_digest_hex(&receipt->key).text));
    if (ce_make_parents(path, &err) &&
        (ce_write_new_file(path, "", 0, &err) || err.kind == CE_EXISTS))
        results->merge = item->merge;
}

/* Writes the remote's list with the addition, unless it has that already. */
static bool write_merged(struct ce_results *results, const struct ce_digest *list,
                         ce_list_merger *merge, const struct ce_buf *theirs,
                         const struct ce_buf *addition)
{
    struct ce_buf merged = {0};
    struct ce_loaded_result made = {0};
    merge(ce_cursor_over(theirs->data, theirs->size),
          ce_cursor_over(addition->data, addition->size), &merged);
    bool is_same = merged.size == theirs->size &&
                   !memcmp(ce_buf_text(&merged), ce_buf_text(theirs), merged.size);
    bool ok = is_same || (ce_store_make(results, list, &merged, &made) &&
                          ce_store_write_remote(results, made.result, false));
    ce_buf_free(&made.bytes);
    ce_buf_free(&merged);
    return ok;
}

void ce_result_share_item(struct ce_results *results, const struct ce_list_item *item,
                          struct ce_buf *addition)
{
    const struct ce_digest key = receipt_key(item);
    struct ce_loaded_result receipt = {0};
    if (results && !results->local->read_only && ce_store_make(results, &key, addition, &receipt)) {
        ce_store_finish_uploads(results);
        /* A list whose lookup was not the last is left to the outbox, which reads it again. */
        bool is_sent =
            ce_digest_equal(&results->asked_key, item->list) &&
            write_merged(results, item->list, item->merge, &results->asked_value, addition) &&
            !results->has_used_unsent;
        receipt.result.notes = ce_store_notes(results, true);
        receipt.result.notes.sent_to = is_sent ? results->destination : 0;
        ce_store_write_local(results, &receipt.result, ce_result_remote_can_write(results->remote));
        if (receipt.result.notes.sent_to != results->destination)
            post(results, item, &receipt.result);
    }
    ce_buf_free(&receipt.bytes);
    ce_buf_free(addition);
}

/* The receipt is read even without a remote, so that it stays in the cache as long as its item is
 * of use. */
void ce_result_use_item(struct ce_results *results, const struct ce_list_item *item)
{
    const struct ce_digest key = receipt_key(item);
    struct ce_loaded_result receipt = {0};
    if (results && ce_store_read_local(results, &key, &receipt) &&
        ce_store_is_unsent(results, &receipt.result))
        post(results, item, &receipt.result);
    ce_buf_free(&receipt.bytes);
}

static void note_as_sent(struct ce_results *results, struct ce_result *result)
{
    result->notes.sent_to = results->destination;
    ce_store_write_local(results, result, true);
}

/* Another machine may have stored the same result, and with a signature, so the remote is asked. */
static bool send_result(struct ce_results *results, struct ce_result *result)
{
    const struct ce_trust *trust = &results->local->trust;
    const struct ce_digest id = ce_result_id(result);
    struct ce_loaded_result theirs = {0};
    struct ce_error ignored;
    ce_result_remote_allow(results->remote,
                           REQUEST_TIME + TIME_PER_BYTE * (int64_t)result->packed_size);
    bool ok = ce_store_read_remote(results, &result->key, &theirs) ||
              ((!trust->signing_key || ce_trust_sign(trust, &id, &result->signing, &ignored)) &&
               ce_store_write_remote(results, *result, false));
    ce_buf_free(&theirs.bytes);
    if (ok)
        note_as_sent(results, result);
    return ok;
}

/* A part that has been evicted is left out. So is a copy: the readers of this remote have not
 * chosen to trust the writers of another. */
static bool send_parts(struct ce_results *results, const struct ce_result_notes *notes, int depth)
{
    bool ok = true;
    for (size_t i = 0; ok && depth && i < notes->part_count; i++) {
        struct ce_loaded_result part = {0};
        if (ce_store_read_local(results, &notes->parts[i], &part) &&
            can_vouch_for(results, &part.result))
            ok = send_parts(results, &part.result.notes, depth - 1) &&
                 (!ce_store_is_unsent(results, &part.result) || send_result(results, &part.result));
        ce_buf_free(&part.bytes);
    }
    return ok;
}

/* A list that has lost its signature would be lost to the readers that check it. */
static bool send_item(struct ce_results *results, const struct ce_digest *list,
                      const struct ce_result *receipt)
{
    struct ce_loaded_result theirs = {0};
    struct ce_buf value = {0}, addition = {0};
    ce_result_remote_allow(results->remote, REQUEST_TIME);
    bool exists =
        ce_store_read_remote(results, list, &theirs) && ce_result_unpack(&theirs.result, &value);
    if (!exists)
        ce_buf_truncate(&value, 0);
    bool ok = (exists && theirs.result.signing.present && !results->local->trust.signing_key) ||
              (ce_result_unpack(receipt, &addition) &&
               write_merged(results, list, results->merge, &value, &addition));
    ce_buf_free(&theirs.bytes);
    ce_buf_free(&value);
    ce_buf_free(&addition);
    return ok;
}

struct batch {
    struct ce_results *results;
    struct ce_strings names; /* Each is LIST-RECEIPT, and they are sorted. */
};

static bool parse_name(struct ce_arena *arena, const char *name, struct ce_digest *list,
                       struct ce_digest *receipt)
{
    return strlen(name) > HEX_SIZE && name[HEX_SIZE] == '-' &&
           ce_digest_parse(ce_copy_bytes(arena, name, HEX_SIZE), list) &&
           ce_digest_parse(name + HEX_SIZE + 1, receipt);
}

static bool read_outbox(struct batch *batch)
{
    const struct ce_cache *local = batch->results->local;
    const char *start = ce_path_name(outbox_path(batch->results, ""));
    struct ce_strings names = {0};
    struct ce_digest list, receipt;
    struct ce_error ignored;
    batch->names.count = 0;
    ce_list_folder(local->arena, ce_cache_path(local, FOLDER), &names, &ignored);
    CE_EACH (name, &names) {
        const char *rest = ce_after(*name, start);
        if (rest && parse_name(local->arena, rest, &list, &receipt))
            CE_PUSH(local->arena, &batch->names, rest);
    }
    ce_strings_sort(&batch->names);
    return batch->names.count;
}

/* Two items of one list would overwrite each other, so the second waits for the next batch. Once
 * the remote has failed, this only empties the outbox. */
static bool send_receipt(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    const struct batch *batch = user;
    struct ce_results *results = batch->results;
    const char *name = batch->names.items[index];
    struct ce_loaded_result receipt = {0};
    struct ce_digest list, key;
    if (index && !strncmp(name, batch->names.items[index - 1], HEX_SIZE))
        return true;
    if (parse_name(results->local->arena, name, &list, &key) &&
        ce_result_remote_can_write(results->remote) &&
        ce_store_read_local(results, &key, &receipt) &&
        ce_store_is_unsent(results, &receipt.result) &&
        send_parts(results, &receipt.result.notes, PART_DEPTH) &&
        send_item(results, &list, &receipt.result))
        note_as_sent(results, &receipt.result);
    ce_buf_free(&receipt.bytes);
    return ce_os_remove_file(outbox_path(results, name), err);
}

static bool take_lock(const struct ce_results *results, struct ce_lock *lock)
{
    struct ce_error ignored;
    return ce_lock_take(results->local->context, outbox_path(results, "lock"),
                        CE_LOCK_NO_WAIT | CE_LOCK_TEMPORARY, "", lock, &ignored);
}

/* A compile that finds the lock taken starts no process, so the outbox is read once more after the
 * lock is released. */
static void empty_outbox(void *user)
{
    struct ce_results *results = user;
    const struct ce_context *context = results->local->context;
    struct batch batch = {.results = results};
    struct ce_lock lock;
    struct ce_error err;
    bool ok = ce_result_remote_open(context, results->address, false, &results->remote, &err);
    if (ok)
        ce_result_remote_keep_quiet(results->remote);
    while (ok && read_outbox(&batch) && take_lock(results, &lock)) {
        for (; ok && read_outbox(&batch); ce_os_sleep(LINGERING)) {
            ok = ce_parallel(PARALLEL_RECEIPTS, batch.names.count, send_receipt, &batch, &err);
            if (!ok || !ce_result_remote_can_write(results->remote))
                ce_raise_flag(context, outbox_name(results), PAUSE_SECONDS);
        }
        ce_lock_release(&lock);
    }
}

void ce_outbox_send(struct ce_results *results)
{
    struct ce_lock lock;
    if (!results->merge || !take_lock(results, &lock))
        return;
    ce_lock_release(&lock);
    ce_log(results->local->context, CE_DETAIL, "Uploading earlier results in the background");
    ce_os_run_detached(empty_outbox, results);
}
