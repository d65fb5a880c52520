#include "cudaenv/selftest/gpu.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

/* These values are those of the driver API's cuda.h. */
enum {
    COMPUTE_CAPABILITY_MAJOR = 75,
    COMPUTE_CAPABILITY_MINOR = 76
};
enum {
    ERROR_STUB_LIBRARY = 34,
    ERROR_NO_DEVICE = 100
};

struct driver {
    int (*init)(unsigned flags);
    int (*version)(int *version);
    int (*count)(int *count);
    int (*get)(int *device, int ordinal);
    int (*name)(char *name, int size, int device);
    int (*attribute)(int *value, int attribute, int device);
};

static int add_gpu(struct ce_arena *arena, const struct driver *driver, int ordinal,
                   struct ce_gpus *gpus)
{
    char name[256] = "";
    int device = 0, major = 0, minor = 0;
    int status = driver->get(&device, ordinal);
    status = status ? status : driver->name(name, sizeof name - 1, device);
    status = status ? status : driver->attribute(&major, COMPUTE_CAPABILITY_MAJOR, device);
    status = status ? status : driver->attribute(&minor, COMPUTE_CAPABILITY_MINOR, device);
    CE_PUSH(arena, gpus, (struct ce_gpu){ce_copy(arena, name), (unsigned)(major * 10 + minor)});
    return status;
}

static const char *explain(struct ce_arena *arena, int status)
{
    if (status == ERROR_STUB_LIBRARY)
        return "the driver library in use is a stub; take 'stubs' off LD_LIBRARY_PATH";
    if (status && status != ERROR_NO_DEVICE)
        return ce_format(arena, "the NVIDIA driver does not start (error %d); see nvidia-smi",
                         status);
    return "the NVIDIA driver finds no GPU";
}

struct ce_gpus ce_gpus_probe(struct ce_arena *arena)
{
    struct driver driver;
    const struct ce_symbol symbols[] = {
        {"cuInit", &driver.init},
        {"cuDriverGetVersion", &driver.version},
        {"cuDeviceGetCount", &driver.count},
        {"cuDeviceGet", &driver.get},
        {"cuDeviceGetName", &driver.name},
        {"cuDeviceGetAttribute", &driver.attribute},
    };
    struct ce_error ignored;
    if (!ce_os_load(CE_LIBRARY_CUDA_DRIVER, symbols, CE_COUNT(symbols), &ignored))
        return (struct ce_gpus){.absence = "there is no NVIDIA driver"};

    struct ce_gpus gpus = {0};
    int version = 0, count = 0;
    if (driver.version(&version) == 0)
        gpus.driver =
            (struct ce_version){{(unsigned)version / 1000, (unsigned)version % 1000 / 10}, 2};
    int status = driver.init(0);
    status = status ? status : driver.count(&count);
    for (int i = 0; i < count && !status; i++)
        status = add_gpu(arena, &driver, i, &gpus);
    if (status || !count)
        return (struct ce_gpus){.driver = gpus.driver, .absence = explain(arena, status)};
    return gpus;
}
