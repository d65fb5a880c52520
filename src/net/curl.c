#include "curl.h"

#include "cudaenv/base/context.h"
#include "cudaenv/os/os.h"

struct ce_curl ce_curl;

static bool load(struct ce_error *err)
{
#define SYMBOL(name) {"curl_" #name, &ce_curl.name},
    const struct ce_symbol symbols[] = {CE_CURL_FUNCTIONS(SYMBOL)};
    return ce_os_load(CE_LIBRARY_CURL, symbols, CE_COUNT(symbols), err) &&
           (ce_curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ||
            ce_fail(err, CE_FAILED, "it does not start"));
}

bool ce_curl_load(struct ce_error *err)
{
    static struct ce_lazy_library library = {
        .name = "libcurl", .load = load, .mutex = PTHREAD_MUTEX_INITIALIZER};
    return ce_lazy_library_require(&library, err);
}
