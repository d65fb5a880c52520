#include "curl.h"

#include "cudaenv/os.h"

#include <pthread.h>

struct ce_curl ce_curl;

static bool loaded;
static struct ce_error failure;

static void load(void)
{
#define SYMBOL(name) {"curl_" #name, &ce_curl.name},
    const struct ce_symbol symbols[] = {CE_CURL_FUNCTIONS(SYMBOL)};
    loaded = ce_os_load(CE_LIBRARY_CURL, symbols, CE_COUNT(symbols), &failure) &&
             (ce_curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ||
              ce_fail(&failure, CE_FAILED, "it does not start"));
}

bool ce_curl_load(struct ce_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (loaded)
        return true;
    ce_error_set(err, CE_FAILED, "cannot load libcurl: %s", failure.message);
    return ce_hint(err, "install your system's libcurl package");
}
