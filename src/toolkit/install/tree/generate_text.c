/* The text files by which build tools learn about a toolkit. */
#include "generate.h"

#include "cudaenv/base/json.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/component.h"
#include "cudaenv/toolkit/layout.h"

/* Like the archives' files, generated ones have the same time on every machine, so that a cached
 * build never finds one of them newer. This is the start of 2020. */
#define GENERATED_TIME 1577836800

struct ce_tree_file ce_generate_text_file(const char *path, const char *text, bool executable)
{
    return (struct ce_tree_file){.listed = {.path = path,
                                            .executable = executable,
                                            .size = strlen(text),
                                            .modified = GENERATED_TIME,
                                            .sha256 = ce_sha256_of(text, strlen(text))},
                                 .text = text};
}

struct ce_tree_file ce_generate_version_file(struct ce_arena *arena,
                                             const struct ce_release_contents *contents)
{
    struct ce_components known = ce_components_load(arena);
    json_t *root = json_pack("{s{ss ss}}", "cuda", "name", "CUDA SDK", "version",
                             ce_version_show(contents->release).text);
    CE_EACH (archive, &contents->archives) {
        struct ce_strings names = ce_component_named(arena, &known, archive->component).aliases;
        const char *nvidia_name = names.count > 1 ? names.items[1] : archive->component;
        json_object_set_new(
            root, nvidia_name,
            json_pack("{ss ss}", "name", archive->component, "version", archive->version));
    }
    return ce_generate_text_file(CE_VERSION_FILE, ce_json_finish(arena, root), false);
}

/* The packages that NVIDIA's archives describe. Each is named after its library, in lower case. */
static const char *const libraries[] = {
    "cudart", "cublas", "cufft",  "cufftw", "curand", "cusolver",  "cusparse", "cufile",
    "nvrtc",  "nvjpeg", "nppc",   "nppial", "nppicc", "nppidei",   "nppif",    "nppig",
    "nppim",  "nppist", "nppisu", "nppitc", "npps",   "nvJitLink", "nvfatbin",
};

static struct ce_tree_file describe_library(struct ce_arena *arena,
                                            const struct ce_release_contents *contents,
                                            const char *library)
{
    const char *name = ce_lower(arena, library), *target = contents->platform->target,
               *version =
                   ce_format(arena, "%u.%u", contents->release.part[0], contents->release.part[1]);
    const char *text = ce_format(arena,
                                 "cudaroot=${pcfiledir}/..\n"
                                 "libdir=${cudaroot}/%s/lib\n"
                                 "includedir=${cudaroot}/%s/include\n"
                                 "\n"
                                 "Name: %s\n"
                                 "Description: The %s library of CUDA\n"
                                 "Version: %s\n"
                                 "Libs: -L${libdir} -l%s\n"
                                 "Cflags: -I${includedir}\n",
                                 target, target, name, library, version, library);
    return ce_generate_text_file(ce_format(arena, CE_PKG_CONFIG_FOLDER "/%s-%s.pc", name, version),
                                 text, false);
}

struct ce_tree_files ce_generate_pkg_config(struct ce_arena *arena,
                                            const struct ce_toolkit *toolkit,
                                            const struct ce_tree_files *files)
{
    struct ce_tree_files result = {0};
    struct ce_strings described = {0};
    if (toolkit->contents.platform->windows || ce_toolkit_is_runtime(toolkit))
        return result;
    CE_EACH (file, files)
        if (ce_path_inside(file->listed.path, CE_PKG_CONFIG_FOLDER))
            ce_strings_add_once(arena, &described, file->component);
    const char *start = ce_path_join(arena, toolkit->contents.platform->target, "lib/lib");
    CE_EACH (file, files) {
        const char *name = ce_after(file->listed.path, start);
        if (!name || ce_strings_has(&described, file->component))
            continue;
        for (size_t i = 0; i < CE_COUNT(libraries); i++) {
            const char *ending = ce_after(name, libraries[i]);
            if (ending && ce_after(ending, ".so"))
                CE_PUSH(arena, &result, describe_library(arena, &toolkit->contents, libraries[i]));
        }
    }
    return result;
}
