#include "keys.h"

#include "cache/format/fields.h"
#include "cache/storage/storage.h"
#include "cudaenv/base/crypto.h"
#include "cudaenv/base/environment.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#include <inttypes.h>

#define PAGE_SIZE 100

#define DEAD_WRITER_LIMIT 10
#define POINTER_START "pointer-"
/* The characters of a full name in one pointer's key. The whole key must be within 512. */
#define SEGMENT_SIZE 400
#define NAME_LIMIT 255

static bool call(const struct ce_service *service, const char *method, const char *ending,
                 struct ce_buf *body, struct ce_error *err)
{
    struct ce_arena *arena = service->arena;
    const char *api = ce_os_variable("GITHUB_API_URL");
    const char *repository = ce_os_variable("GITHUB_REPOSITORY"), *token;
    if (!ce_http_setting(arena, "GITHUB_TOKEN", &token, err))
        return false;
    if (!api || !repository || !token) {
        ce_error_set(err, CE_FAILED,
                     "listing and removing on GitHub need GITHUB_TOKEN, GITHUB_API_URL and "
                     "GITHUB_REPOSITORY");
        return ce_hint(err, "give the step a GITHUB_TOKEN with the 'actions' permission");
    }
    struct ce_http_request request = {
        .method = method,
        .url = ce_format(arena, "%s/repos/%s/actions/caches%s", api,
                         ce_percent_encode(arena, repository, "/"), ending),
        .authorize = ce_http_fixed_header,
        .credentials = ce_format(arena, "Authorization: Bearer %s", token),
        .into = body,
        .limit = 16 * CE_MIB};
    return ce_http_send(service->http, &request, err);
}

static void add_files(const struct ce_service *service, const json_t *page,
                      struct ce_rest_files *files)
{
    for (size_t i = 0; i < json_array_size(page); i++) {
        const json_t *listed = json_array_get(page, i);
        struct ce_rest_file file = {
            .key = ce_service_text(service, listed, "key", ""),
            .size = (uint64_t)json_integer_value(json_object_get(listed, "size_in_bytes")),
            .used = ce_http_parse_time(ce_service_text(service, listed, "last_accessed_at", "")),
            .id = json_integer_value(json_object_get(listed, "id"))};
        if (ce_equal(ce_service_text(service, listed, "version", ""), CE_SERVICE_FILE_VERSION))
            CE_PUSH(service->arena, files, file);
    }
}

bool ce_rest_list(const struct ce_service *service, const char *prefix, struct ce_rest_files *files,
                  struct ce_error *err)
{
    bool ok = true, more = true;
    for (unsigned number = 1; ok && more; number++) {
        struct ce_buf body = {0};
        json_t *answer = NULL;
        const char *query =
            ce_format(service->arena, "?%s%s%ssort=created_at&per_page=%d&page=%u",
                      *prefix ? "key=" : "", prefix, *prefix ? "&" : "", PAGE_SIZE, number);
        ok = call(service, NULL, query, &body, err) &&
             ce_json_parse(ce_buf_text(&body), body.size, "GitHub's listing", &answer, err);
        const json_t *page = json_object_get(answer, "actions_caches");
        add_files(service, page, files);
        more = json_array_size(page) == PAGE_SIZE;
        json_decref(answer);
        ce_buf_free(&body);
    }
    return ok;
}

/* Deleting a file that is gone succeeds. */
static bool delete_file(const struct ce_service *service, const struct ce_rest_file *file,
                        struct ce_error *err)
{
    return call(service, "DELETE", ce_format(service->arena, "/%" PRId64, file->id), NULL, err) ||
           err->kind == CE_NOT_FOUND;
}

const char *ce_github_name_in(struct ce_arena *arena, const char *key)
{
    const char *dot = strrchr(key, '.');
    if (!dot || ce_after(key, POINTER_START))
        return NULL;
    const char *name = ce_copy_bytes(arena, key, (size_t)(dot - key));
    return ce_object_name_is_ours(CE_ENTRIES, name) ? name : NULL;
}

static uint64_t generation_of(const struct ce_service_file *file)
{
    uint64_t generation = 0;
    const char *dot = file->key ? strrchr(file->key, '.') : NULL;
    return dot && ce_parse_u64(dot + 1, &generation) ? generation : 0;
}

bool ce_github_find_entry(const struct ce_service *service, const char *name,
                          struct ce_service_file *file, struct ce_error *err)
{
    return service->protocol->find(service, ce_format(service->arena, "%s.", name), file, err);
}

/* Fails with CE_EXISTS once the other writer has finished, and succeeds when it seems to be dead.
 */
static bool wait_for_writer(const struct ce_service *service, const char *name, uint64_t generation,
                            struct ce_error *err)
{
    struct ce_service_file latest;
    uint64_t seconds = 30;
    if (!ce_number_setting("CUDAENV_STALL_TIMEOUT", 1, 86400, &seconds, err))
        return false;
    ce_log(service->context, CE_STATUS, "Waiting for another job that is saving this key");
    int64_t end = ce_os_ticks() + 2 * (int64_t)seconds * CE_SECOND;
    for (int64_t pause = CE_SECOND / 4; ce_os_ticks() < end;
         pause = CE_MIN(2 * pause, 4 * CE_SECOND)) {
        ce_os_sleep(pause);
        if (!ce_os_check_interrupt(err) || !ce_github_find_entry(service, name, &latest, err))
            return false;
        if (generation_of(&latest) >= generation)
            return ce_fail(err, CE_EXISTS, "another job has saved it");
    }
    return true;
}

bool ce_github_reserve_entry(const struct ce_service *service, const char *name, bool only_new,
                             struct ce_service_file *file, struct ce_error *err)
{
    struct ce_service_file latest;
    if (!ce_github_find_entry(service, name, &latest, err))
        return false;
    if (latest.key && only_new)
        return ce_fail(err, CE_EXISTS, "another job has saved it");
    for (uint64_t step = 1; step <= DEAD_WRITER_LIMIT; step++) {
        uint64_t generation = generation_of(&latest) + step;
        const char *key = ce_format(service->arena, "%s.%" PRIu64, name, generation);
        if (service->protocol->reserve(service, key, file, err))
            return true;
        if (err->kind != CE_EXISTS)
            return false;
        if (only_new && step == 1 && !wait_for_writer(service, name, generation, err))
            return false;
    }
    return ce_fail(err, CE_FAILED,
                   "GitHub holds the key for other jobs that never finished saving it");
}

/* Returns how a pointer's key starts: a digest of the text before `start`, and then one segment. */
static const char *pointer_prefix(struct ce_arena *arena, const char *text, size_t start)
{
    struct ce_digest before = ce_sha256_of(text, start);
    return ce_format(arena, POINTER_START "%.32s-%.*s", ce_digest_hex(&before).text, SEGMENT_SIZE,
                     text + start);
}

/* Returns what follows that in the keys of all pointers to one entry. No escaped key holds "__". */
static const char *pointer_tag(struct ce_arena *arena, const char *name)
{
    return ce_format(arena, "__%s-", ce_text_digest(arena, name, 32));
}

bool ce_github_save_pointers(const struct ce_service *service, const char *name,
                             const char *full_name, struct ce_error *err)
{
    struct ce_arena *arena = service->arena;
    const struct ce_service_protocol *protocol = service->protocol;
    struct ce_service_block block = {.bytes = name, .size = strlen(name)};
    for (size_t start = CE_NAME_PREFIX_LIMIT; start < strlen(full_name); start += SEGMENT_SIZE) {
        struct ce_service_file file;
        const char *key = ce_format(arena, "%s%s%.16s", pointer_prefix(arena, full_name, start),
                                    pointer_tag(arena, name), ce_random_name().text);
        if (!protocol->reserve(service, key, &file, err) ||
            !protocol->upload(service, &file, &block, err) ||
            !protocol->commit(service, &file, 1, block.size, err))
            return false;
    }
    return true;
}

/* Looks for a pointer in the segment where the prefix ends. */
static bool follow_pointer(const struct ce_service *service, const char *prefix, const char **name,
                           struct ce_error *err)
{
    struct ce_arena *arena = service->arena;
    size_t last = strlen(prefix) - 1;
    size_t start = last - (last - CE_NAME_PREFIX_LIMIT) % SEGMENT_SIZE;
    struct ce_service_file file;
    struct ce_buf bytes = {0};
    bool ok = service->protocol->find(service, pointer_prefix(arena, prefix, start), &file, err) &&
              (!file.key || ce_service_download(service, file.url, 0, NAME_LIMIT, &bytes, err));
    const char *text = ce_buf_finish(&bytes, arena);
    *name = ce_object_name_is_ours(CE_ENTRIES, text) ? text : NULL;
    return ok;
}

bool ce_github_find_newest(const struct ce_service *service, const char *prefix, const char **name,
                           struct ce_error *err)
{
    *name = NULL;
    if (strlen(prefix) > CE_NAME_PREFIX_LIMIT && !follow_pointer(service, prefix, name, err))
        return false;
    if (*name)
        return true;
    /* This is also the best guess for a long prefix whose pointer was evicted. */
    struct ce_service_file file;
    prefix = ce_format(service->arena, "%.*s", CE_NAME_PREFIX_LIMIT, prefix);
    if (!service->protocol->find(service, prefix, &file, err))
        return false;
    *name = file.key ? ce_github_name_in(service->arena, file.key) : NULL;
    return true;
}

bool ce_github_delete_entry(const struct ce_service *service, const char *name,
                            struct ce_error *err)
{
    struct ce_rest_files files = {0};
    const char *tag = pointer_tag(service->arena, name);
    bool ok =
        ce_rest_list(service, ce_format(service->arena, "%s.", name), &files, err) &&
        (strlen(name) <= CE_NAME_PREFIX_LIMIT || ce_rest_list(service, POINTER_START, &files, err));
    CE_EACH (file, &files)
        if (!ce_after(file->key, POINTER_START) || strstr(file->key, tag))
            ok = ok && delete_file(service, file, err);
    return ok;
}
