/* The text files by which build tools learn about a toolkit. */
#include "generate.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/json.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/component.h"
#include "cudaenv/toolkit/layout.h"

/* Like the archives' files, generated ones have the same time on every machine, so that a cached
 * build never finds one of them newer. This is the start of 2020. */
#define GENERATED_TIME 1577836800
/* Every pkg-config file finds its toolkit like this, since those of archives are edited to. */
#define RELATIVE_ROOT "${pcfiledir}/.."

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
                                 "cudaroot=" RELATIVE_ROOT "\n"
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

bool ce_generate_quoted_pkg_config(struct ce_arena *arena, const char *root,
                                   const struct ce_tree_files *files, struct ce_tree_files *quoted,
                                   struct ce_error *err)
{
    if (!strpbrk(root, "'\""))
        return true;
    struct ce_buf escaped = {0};
    for (const char *c = root; *c; c++)
        ce_buf_format(&escaped, "%s%c", strchr("'\"\\# \t", *c) ? "\\" : "", *c);
    root = ce_buf_finish(&escaped, arena);
    CE_EACH (file, files) {
        const char *path = file->listed.path, *text = file->text;
        if (file->listed.target || !ce_layout_editor_for(path))
            continue;
        if (!text && !ce_read_text(arena, file->stored, CE_MIB, &text, err))
            return false;
        CE_PUSH(arena, quoted,
                ce_generate_text_file(path, ce_replace(arena, text, RELATIVE_ROOT, root), false));
    }
    return true;
}
