/* A stand-in for libcuda. GPUS lists architectures, as in "80 90"; DRIVER is a CUDA version, as in
 * 12020. Built with COMPAT set to such a version, it plays the forward-compatible library,
 * which refuses to start when COMPAT_UNSUPPORTED is set. */
#include <stdio.h>
#include <stdlib.h>

/* Preloaded, it also plays the C library's version, from GLIBC. */
const char *gnu_get_libc_version(void)
{
    return getenv("GLIBC");
}

static int architecture(int device)
{
    char *next = getenv("GPUS");
    long sm = 0;
    for (int i = 0; next && i <= device; i++)
        sm = strtol(next, &next, 10);
    return (int)sm;
}

int cuInit(unsigned flags)
{
#ifdef COMPAT
    if (getenv("COMPAT_UNSUPPORTED"))
        return 804;
#endif
    return architecture(0) && !flags ? 0 : 100;
}

int cuDriverGetVersion(int *version)
{
    const char *text = getenv("DRIVER");
    *version = text ? (int)strtol(text, NULL, 10) : 13000;
#ifdef COMPAT
    *version = COMPAT;
#endif
    return 0;
}

int cuDeviceGetCount(int *count)
{
    for (*count = 0; architecture(*count);)
        ++*count;
    return 0;
}

int cuDeviceGet(int *device, int ordinal)
{
    *device = ordinal;
    return 0;
}

int cuDeviceGetName(char *name, int size, int device)
{
    snprintf(name, (size_t)size, "Stand-in <%d>", device);
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    *value = attribute == 75 ? architecture(device) / 10 : architecture(device) % 10;
    return 0;
}
