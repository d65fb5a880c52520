#include "provider.h"

#include "cudaenv/base/user_text.h"
#include "cudaenv/core/text.h"

bool ce_aws_check_keys(const struct ce_aws_keys *keys, struct ce_error *err)
{
    if (!keys->id || !keys->secret)
        return ce_fail(err, CE_FAILED, "its answer lacks AccessKeyId or SecretAccessKey");
    if (strpbrk(keys->id, "\r\n") || (keys->token && strpbrk(keys->token, "\r\n")))
        return ce_fail(err, CE_FAILED, "a key in its answer has more than one line");
    return true;
}

bool ce_aws_read_token(struct ce_arena *arena, const char *path, const char **token,
                       struct ce_error *err)
{
    struct ce_strings lines = {0};
    if (!ce_user_file_read(arena, path, CE_MIB, &lines, err))
        return false;
    *token = ce_trim(arena, ce_join(arena, &lines, "\n"));
    return (**token && !strpbrk(*token, "\r\n")) ||
           ce_fail(err, CE_FAILED, "%s must hold a token on one line", path);
}

bool ce_aws_request_secret(const struct ce_context *context, const char *ca_bundle,
                           struct ce_http_request request, const char **body, struct ce_error *err)
{
    struct ce_http *http = ce_http_new(context);
    struct ce_buf bytes = {0};
    request.ca_file = ca_bundle;
    request.no_redirects = true;
    request.into = &bytes;
    request.limit = CE_MIB;
    bool ok = ce_http_send(http, &request, err);
    ce_http_free(http);
    *body = ce_buf_finish(&bytes, context->arena);
    return ok;
}
