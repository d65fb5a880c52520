#include "cudaenv/selftest/gpu.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/activate/activation.h"
#include "cudaenv/toolkit/source/source.h"

#define PROBE_TIMEOUT 60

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

static const char *explain(struct ce_arena *arena, int status, bool hidden)
{
    if (status == ERROR_STUB_LIBRARY)
        return "the driver library in use is a stub; take 'stubs' off LD_LIBRARY_PATH";
    if (status && status != ERROR_NO_DEVICE)
        return ce_format(arena, "the NVIDIA driver does not start (error %d); see nvidia-smi",
                         status);
    return hidden ? "CUDA_VISIBLE_DEVICES leaves no GPU visible" : "the NVIDIA driver finds no GPU";
}

static struct ce_gpus ask_driver(struct ce_arena *arena, bool may_be_hidden)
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
    if (!status && count)
        return gpus;
    bool failed = status && status != ERROR_NO_DEVICE, hidden = !failed && may_be_hidden;
    return (struct ce_gpus){.driver = gpus.driver,
                            .absence = explain(arena, status, hidden),
                            .failed = failed,
                            .hidden = hidden};
}

json_t *ce_gpus_json(const struct ce_gpus *gpus)
{
    json_t *listed = json_array();
    CE_EACH (gpu, gpus)
        json_array_append_new(
            listed, json_pack("{so si}", "name", ce_json_text(gpu->name), "sm", (int)gpu->sm));
    return json_pack("{so so}", "driver_cuda",
                     ce_json_text(gpus->driver.count ? ce_version_show(gpus->driver).text : NULL),
                     "gpus", listed);
}

static void read_answer(struct ce_arena *arena, json_t *answer, struct ce_gpus *gpus)
{
    const char *driver = json_string_value(json_object_get(answer, "driver_cuda"));
    json_t *listed = json_object_get(answer, "gpus");
    struct ce_error ignored;
    if (driver)
        ce_version_parse(driver, &gpus->driver, &ignored);
    for (size_t i = 0; i < json_array_size(listed); i++) {
        const char *name;
        int sm;
        if (json_unpack(json_array_get(listed, i), "{ss si}", "name", &name, "sm", &sm) == 0)
            CE_PUSH(arena, gpus, (struct ce_gpu){ce_copy(arena, name), (unsigned)sm});
    }
}

/* Asks the driver that a program with this environment would load. A process can load only one, so
 * this runs "cudaenv doctor --driver". */
static struct ce_gpus probe_in(struct ce_arena *arena, const struct ce_strings *environment)
{
    struct ce_strings arguments = ce_words(arena, "cudaenv doctor --driver --json", " ");
    struct ce_buf output = {0}, errors = {0};
    struct ce_process process = {.arguments = &arguments,
                                 .environment = environment,
                                 .output = &output,
                                 .errors = &errors,
                                 .timeout_seconds = PROBE_TIMEOUT};
    struct ce_gpus gpus = {0};
    struct ce_error ignored;
    int status = 0;
    bool ran = ce_os_own_path(arena, &arguments.items[0], &ignored) &&
               ce_os_run(&process, &status, &ignored);
    json_t *answer = json_loads(ce_buf_finish(&output, arena), 0, NULL);
    read_answer(arena, answer, &gpus);
    json_decref(answer);
    ce_buf_free(&errors);
    gpus.failed = !ran || status;
    if (!gpus.count)
        gpus.absence = explain(arena, 0, false);
    if (gpus.failed)
        gpus.absence = "the NVIDIA driver does not start; see nvidia-smi";
    return gpus;
}

struct ce_gpus ce_gpus_probe(struct ce_arena *arena)
{
    struct ce_strings environment = ce_os_environment(arena);
    if (!ce_compat_is_active(arena, &environment))
        return ask_driver(arena, ce_variables_get(&environment, "CUDA_VISIBLE_DEVICES") != NULL);
    ce_deactivate(arena, &environment);
    return probe_in(arena, &environment);
}

bool ce_compat_is_installed(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    return ce_type_of(ce_path_join(arena, toolkit->root, CE_COMPAT_FOLDER "/libcuda.so.1")) ==
           CE_REGULAR;
}

/* NVIDIA limits the libraries to certain GPUs and driver branches, and publishes no list that a
 * program could read. On any other, the driver refuses to start, so they are simply tried. */
bool ce_compat_applies(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                       struct ce_gpus *gpus)
{
    if (!ce_compat_is_installed(arena, toolkit))
        return false;
    struct ce_version minor = ce_version_minor(toolkit->contents.release);
    struct ce_strings environment = ce_os_environment(arena);
    ce_deactivate(arena, &environment);
    struct ce_gpus own = probe_in(arena, &environment);
    if (!own.count || ce_version_compare(own.driver, minor) >= 0)
        return false;

    const char *folder = ce_path_join(arena, toolkit->root, CE_COMPAT_FOLDER);
    const char *rest = ce_variables_get(&environment, "LD_LIBRARY_PATH");
    ce_variables_set(arena, &environment, "LD_LIBRARY_PATH",
                     rest && *rest ? ce_format(arena, "%s:%s", folder, rest) : folder);
    struct ce_gpus with_compat = probe_in(arena, &environment);
    if (with_compat.count < own.count || ce_version_compare(with_compat.driver, own.driver) <= 0)
        return false;
    if (gpus)
        *gpus = with_compat;
    return true;
}

const char *ce_compat_hint(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                           struct ce_version driver)
{
    const struct ce_release_contents *contents = &toolkit->contents;
    if (ce_version_compare(ce_compat_reach(arena, contents), driver) <= 0 ||
        ce_is_adopted(contents) || ce_compat_is_installed(arena, toolkit))
        return "";
    return ce_format(arena, ", or on a data-centre GPU run 'cudaenv install %s --with compat'",
                     ce_version_show(contents->release).text);
}
