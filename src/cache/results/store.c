#include "store.h"

#include "cache/repo/packs.h"

#include <string.h>

/* Trouble with the local cache is told again only after this long without any. */
#define QUIET_SECONDS 600

void ce_store_complain(const struct ce_context *context, const struct ce_error *err, bool always)
{
    if (ce_raise_flag(context, "local cache", QUIET_SECONDS) || always)
        ce_log(context, CE_NOTICE, "compiles are not being cached: %s; %s", err->message,
               err->kind == CE_USAGE ? "correct that setting"
                                     : "set CUDAENV_CACHE_DIR to a folder that can be written");
}

static void fail_locally(struct ce_results *results, const struct ce_error *err)
{
    if (err->kind != CE_INTERRUPTED && !atomic_exchange(&results->has_failed_locally, true))
        ce_store_complain(results->local->context, err, false);
}

/* What this machine has compiled itself needs no signature. */
static bool is_trusted(struct ce_cache *local, const struct ce_result *result)
{
    if (!local->trust.keys.count || !result->is_copy)
        return true;
    struct ce_digest id = ce_result_id(result);
    const char *refusal = ce_trust_refusal(&local->trust, local->arena, &id, &result->signing);
    if (refusal)
        ce_log(local->context, CE_DETAIL, "A result is passed over: %s", refusal);
    return !refusal;
}

static bool decode(const struct ce_digest *key, struct ce_loaded_result *loaded)
{
    return loaded->bytes.size && ce_result_decode(&loaded->bytes, &loaded->result) &&
           ce_digest_equal(&loaded->result.key, key);
}

bool ce_store_read_local(struct ce_results *results, const struct ce_digest *key,
                         struct ce_loaded_result *loaded)
{
    struct ce_cache *local = results->local;
    struct ce_error err;
    if (!ce_result_object_read(local, key, CE_WHOLE, &loaded->bytes, &err))
        fail_locally(results, &err);
    bool found = decode(key, loaded) && is_trusted(local, &loaded->result);
    if (found && !local->read_only)
        ce_os_set_time(ce_result_path(local, ce_digest_hex(key).text), ce_os_now(), &err);
    return found;
}

bool ce_store_read_remote(struct ce_results *results, const struct ce_digest *key,
                          struct ce_loaded_result *loaded)
{
    ce_result_remote_read(results->remote, key, &loaded->bytes);
    if (!decode(key, loaded))
        return false;
    loaded->result.is_copy = true;
    loaded->result.notes = (struct ce_result_notes){0};
    return is_trusted(results->local, &loaded->result);
}

bool ce_store_make(struct ce_results *results, const struct ce_digest *key,
                   const struct ce_buf *value, struct ce_loaded_result *made)
{
    const struct ce_trust *trust = &results->local->trust;
    struct ce_error err;
    made->result = (struct ce_result){.key = *key, .created = ce_os_now()};
    bool ok = ce_result_pack(&made->result, value->data, value->size, &made->bytes, &err);
    if (ok && trust->signing_key) {
        const struct ce_digest id = ce_result_id(&made->result);
        ok = ce_trust_sign(trust, &id, &made->result.signing, &err);
    }
    if (!ok)
        fail_locally(results, &err);
    return ok;
}

static bool has_room(const char *root, uint64_t size)
{
    struct ce_error ignored;
    uint64_t available;
    return ce_make_folders(root, &ignored) && ce_os_free_space(root, &available, &ignored) &&
           available >= size + CE_FREE_SPACE_RESERVE;
}

void ce_store_write_local(struct ce_results *results, const struct ce_result *result,
                          bool is_optional)
{
    struct ce_buf object = {0};
    struct ce_error err;
    if (is_optional && !has_room(results->local->root, result->packed_size))
        return;
    ce_result_encode(result, &object);
    if (ce_result_object_write(results->local, &result->key, &object, &err))
        results->has_grown = true;
    else if (!is_optional)
        fail_locally(results, &err);
    ce_buf_free(&object);
}

bool ce_store_write_remote(struct ce_results *results, struct ce_result result, bool is_optional)
{
    struct ce_buf object = {0};
    result.created = ce_os_now();
    result.is_copy = false;
    result.notes = (struct ce_result_notes){0};
    if (ce_result_remote_can_write(results->remote))
        ce_result_encode(&result, &object);
    return ce_result_remote_write(results->remote, &result.key, &object, is_optional);
}

struct ce_result_upload {
    struct ce_result_upload *next;
    pthread_t thread;
    struct ce_results *results;
    struct ce_loaded_result made;
};

static void *run_upload(void *user)
{
    struct ce_result_upload *upload = user;
    struct ce_result *result = &upload->made.result;
    if (!ce_store_write_remote(upload->results, *result, false) && result->notes.sent_to) {
        result->notes.sent_to = 0;
        upload->results->has_used_unsent = true;
        ce_store_write_local(upload->results, result, true);
    }
    ce_buf_free(&upload->made.bytes);
    return NULL;
}

/* Beside a remote that takes the result, the local one is optional, as the copy of an entry is. It
 * says at once that it is sent, so that it is written again only after a failure. */
void ce_store_write_both(struct ce_results *results, struct ce_loaded_result *made)
{
    struct ce_result_upload *upload = CE_NEW(results->local->arena, struct ce_result_upload, 1);
    bool can_send = ce_result_remote_can_write(results->remote);
    made->result.notes.sent_to = can_send ? results->destination : 0;
    ce_store_write_local(results, &made->result, can_send);
    *upload = (struct ce_result_upload){.results = results, .made = *made};
    made->bytes = (struct ce_buf){0};
    if (!can_send || pthread_create(&upload->thread, NULL, run_upload, upload) != 0) {
        run_upload(upload);
        return;
    }
    pthread_mutex_lock(&results->mutex);
    upload->next = results->uploads;
    results->uploads = upload;
    pthread_mutex_unlock(&results->mutex);
}

void ce_store_finish_uploads(struct ce_results *results)
{
    pthread_mutex_lock(&results->mutex);
    for (; results->uploads; results->uploads = results->uploads->next)
        pthread_join(results->uploads->thread, NULL);
    pthread_mutex_unlock(&results->mutex);
}

struct ce_result_notes ce_store_notes(struct ce_results *results, bool with_parts)
{
    pthread_mutex_lock(&results->mutex);
    size_t count = with_parts ? results->used.size / sizeof(struct ce_digest) : 0;
    struct ce_digest *parts = CE_NEW(results->local->arena, struct ce_digest, count);
    if (count)
        memcpy(parts, results->used.data, count * sizeof *parts);
    pthread_mutex_unlock(&results->mutex);
    return (struct ce_result_notes){.is_shared = true,
                                    .rests_on_unchecked = results->has_used_unchecked,
                                    .parts = parts,
                                    .part_count = count};
}

bool ce_store_is_unsent(const struct ce_results *results, const struct ce_result *result)
{
    return results->destination && result->notes.is_shared &&
           result->notes.sent_to != results->destination;
}
