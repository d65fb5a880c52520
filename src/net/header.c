#include "cudaenv/net/header.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "curl.h"

#include <assert.h>
#include <stdlib.h>

int64_t ce_http_parse_time(const char *text)
{
    assert(ce_curl.getdate);
    /* libcurl does not read ISO 8601, so that is first rewritten in a form that it does read. */
    char plain[32];
    int64_t fraction = 0;
    if (strlen(text) >= 19 && text[4] == '-' && text[10] == 'T') {
        const char *zone = text + 19 + strspn(text + 19, ".0123456789");
        if (text[19] == '.')
            fraction = (int64_t)(CE_MIN(strtod(text + 19, NULL), 1) * CE_SECOND);
        bool has_offset = (*zone == '+' || *zone == '-') && strlen(zone) >= strlen("+hhmm");
        snprintf(plain, sizeof plain, "%.4s%.2s%.2s %.8s %.3s%.2s", text, text + 5, text + 8,
                 text + 11, has_offset ? zone : "UTC", has_offset ? zone + strlen(zone) - 2 : "");
        text = plain;
    }
    int64_t seconds = ce_curl.getdate(text, NULL);
    return seconds > 0 && seconds < INT64_MAX / CE_SECOND - 1 ? seconds * CE_SECOND + fraction : 0;
}

bool ce_http_setting(struct ce_arena *arena, const char *name, const char **value,
                     struct ce_error *err)
{
    const char *text = ce_trim(arena, ce_os_variable(name) ? ce_os_variable(name) : "");
    *value = *text ? text : NULL;
    return !strpbrk(text, "\r\n") || ce_fail(err, CE_USAGE, "%s has more than one line", name);
}

bool ce_http_fixed_header(void *credentials, const struct ce_http_request *request,
                          const struct ce_url *url, struct ce_arena *arena,
                          struct ce_strings *headers, struct ce_error *err)
{
    (void)request, (void)url, (void)err;
    if (credentials)
        CE_PUSH(arena, headers, credentials);
    return true;
}
