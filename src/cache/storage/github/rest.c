#include "rest.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#include <inttypes.h>

#define PAGE_SIZE 100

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

bool ce_rest_delete(const struct ce_service *service, const struct ce_rest_file *file,
                    struct ce_error *err)
{
    return call(service, "DELETE", ce_format(service->arena, "/%" PRId64, file->id), NULL, err) ||
           err->kind == CE_NOT_FOUND;
}
