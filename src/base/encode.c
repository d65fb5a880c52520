/* Formatting times and base64. It is apart from core/text.c because it needs the OS layer and
 * OpenSSL. */
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#include <openssl/evp.h>
#include <time.h>

char *ce_format_time(struct ce_arena *arena, int64_t time)
{
    time_t seconds = time / CE_SECOND;
    struct tm parts;
    char text[64] = "?";
    if (gmtime_r(&seconds, &parts))
        strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &parts);
    return ce_copy(arena, text);
}

char *ce_base64(struct ce_arena *arena, const char *text)
{
    unsigned char *encoded = ce_alloc(arena, strlen(text) / 3 + 2, 4);
    EVP_EncodeBlock(encoded, (const unsigned char *)text, (int)strlen(text));
    return (char *)encoded;
}
