#include "chunker.h"

#include <pthread.h>

/* A cut is expected 32 KiB past the least size, so only a third of the bytes are looked at. */
#define CUT_BITS 15

/* The format does not depend on these numbers, but with others, new saves would share no chunks
 * with old ones. */
static uint64_t gear[256];

/* The numbers are the output of SplitMix64 for the seed 0. */
static void fill_gear(void)
{
    for (uint64_t i = 0; i < CE_COUNT(gear); i++) {
        uint64_t z = (i + 1) * 0x9E3779B97F4A7C15u;
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9u;
        z = (z ^ z >> 27) * 0x94D049BB133111EBu;
        gear[i] = z ^ z >> 31;
    }
}

size_t ce_chunk_length(const unsigned char *bytes, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_gear);
    size_t end = CE_MIN(size, CE_CHUNK_MOST);
    uint64_t hash = 0;
    /* The hash depends only on the last 64 bytes, so it can start just before the least size. */
    for (size_t at = CE_CHUNK_LEAST - 64; at < end; at++) {
        hash = (hash << 1) + gear[bytes[at]];
        if (hash >> (64 - CUT_BITS) == 0 && at >= CE_CHUNK_LEAST)
            return at + 1;
    }
    return end;
}
