#include "cudaenv/cache/cache.h"

#include <string.h>

bool ce_entry_key_is_valid(const char *key)
{
    for (const unsigned char *c = (const unsigned char *)key; *c; c++)
        if (*c < ' ')
            return false;
    return *key && strlen(key) <= CE_KEY_LIMIT;
}
