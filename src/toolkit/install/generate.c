#include "generate.h"

#include "cudaenv/base/json.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/catalog/catalog.h"
#include "step_scripts.h"
#include "toolkit/catalog/archive.h"
#include "toolkit/host/compilers.h"

/* The links that make a toolkit look as NVIDIA's installer leaves it. */

#define CUPTI_FOLDER "extras/CUPTI"

struct linker {
    struct ce_arena *arena;
    const struct ce_platform *platform;
    struct ce_tree_files links;
};

static void add_link(struct ce_arena *arena, struct ce_tree_files *links, const char *path,
                     const char *to)
{
    const char *target = ce_path_relative(arena, ce_path_parent(arena, path), to);
    CE_PUSH(arena, links, (struct ce_tree_file){.listed = {.path = path, .target = target}});
}

static void add_second_name(struct linker *linker, const char *path,
                            const struct ce_tree_file *file)
{
    if (!linker->platform->windows) {
        add_link(linker->arena, &linker->links, path, file->listed.path);
        return;
    }
    struct ce_tree_file twin = {.listed = file->listed, .stored = file->stored};
    twin.listed.path = path;
    CE_PUSH(linker->arena, &linker->links, twin);
}

void ce_generate_root_links(struct ce_arena *arena, const struct ce_platform *platform,
                            bool has_headers, struct ce_tree_files *links)
{
    if (platform->windows)
        return;
    if (has_headers)
        add_link(arena, links, "include", ce_path_join(arena, platform->target, "include"));
    add_link(arena, links, "lib64", ce_path_join(arena, platform->target, "lib"));
    add_link(arena, links, "lib", ce_path_join(arena, platform->target, "lib"));
}

/* Builds look for CUPTI both among the other libraries, where the archives have it, and in
 * extras/CUPTI, where the installers have it. It gets whichever of the two places it lacks. */
static void link_cupti(struct linker *linker, const struct ce_tree_file *file)
{
    struct ce_arena *arena = linker->arena;
    const struct ce_platform *platform = linker->platform;
    const char *path = file->listed.path, *rest;
    const char *libraries = !platform->windows                  ? "lib"
                            : ce_layout_is_shared_library(path) ? "bin"
                                                                : "lib/x64";
    const char *const places[][2] = {
        {ce_path_join(arena, platform->target, "include"), CUPTI_FOLDER "/include"},
        {ce_path_join(arena, platform->target, libraries), CUPTI_FOLDER "/lib64"},
    };
    for (size_t i = 0; i < CE_COUNT(places); i++)
        for (size_t from = 0; from < 2; from++)
            if ((rest = ce_path_inside(path, places[i][from])))
                add_second_name(linker, ce_path_join(arena, places[i][1 - from], rest), file);
}

static bool is_in_library_folder(const char *path)
{
    const char *in_targets = ce_path_inside(path, "targets");
    const char *in_target = in_targets ? strchr(in_targets, '/') : NULL;
    const char *name = in_target ? ce_after(in_target, "/lib/") : NULL;
    return name && !strchr(name, '/');
}

/* The linker finds -lcudart only as libcudart.so, and wheels have only libcudart.so.13. */
static void link_unversioned_name(struct linker *linker, const struct ce_tree_file *file)
{
    const char *path = file->listed.path, *suffix = strstr(ce_path_name(path), ".so.");
    if (!suffix || !is_in_library_folder(path))
        return;
    const char *name = ce_copy_bytes(linker->arena, path, (size_t)(suffix - path) + strlen(".so"));
    add_link(linker->arena, &linker->links, name, path);
    if (ce_equal(file->component, "cupti"))
        link_cupti(linker, &(struct ce_tree_file){.listed.path = name});
}

/* A library that was linked against a stub of the driver asks for it by its soname. Beside the
 * stub, that name would hide the real driver, since CMake 3.25 puts that folder in a program's run
 * path. */
void ce_generate_stub_soname(struct ce_arena *arena, const char *path, struct ce_tree_files *links)
{
    const char *name = ce_path_name(path);
    if (ce_layout_is_stub(path) &&
        (ce_equal(name, "libcuda.so") || ce_equal(name, "libnvidia-ml.so")))
        add_link(arena, links,
                 ce_format(arena, "%s/sonames/%s.1", ce_path_parent(arena, path), name), path);
}

/* The profilers' archives change shape between releases, so a command is linked to the copy nearest
 * the top. For Nsight Systems that must be the program itself, in a folder for its platform: the
 * script in its bin/ can be a template that only NVIDIA's installer fills in. */
static void link_commands(struct linker *linker, const struct ce_tree_files *files)
{
    static const struct {
        const char *folder;
        const char *command;
        const char *within;
    } commands[] = {
        {"nsight-compute", "ncu", "/"},
        {"nsight-compute", "ncu-ui", "/"},
        {"nsight-systems", "nsys", "/target-linux"},
        {"nsight-systems", "nsys-ui", "/host-linux"},
    };
    for (size_t i = 0; i < CE_COUNT(commands); i++) {
        const char *nearest = NULL;
        CE_EACH (file, files) {
            const char *path = file->listed.path;
            if (ce_path_inside(path, commands[i].folder) &&
                ce_equal(ce_path_name(path), commands[i].command) &&
                strstr(path, commands[i].within) && (!nearest || strlen(path) < strlen(nearest)))
                nearest = path;
        }
        if (nearest)
            add_link(linker->arena, &linker->links,
                     ce_path_join(linker->arena, "bin", commands[i].command), nearest);
    }
}

struct ce_tree_files ce_generate_links(struct ce_arena *arena, const struct ce_platform *platform,
                                       const struct ce_tree_files *files)
{
    struct linker linker = {.arena = arena, .platform = platform};
    const char *headers = ce_path_join(arena, platform->target, "include");
    bool has_headers = false;
    CE_EACH (file, files) {
        has_headers |= ce_path_inside(file->listed.path, headers) != NULL;
        if (ce_equal(file->component, "cupti"))
            link_cupti(&linker, file);
        link_unversioned_name(&linker, file);
        ce_generate_stub_soname(arena, file->listed.path, &linker.links);
    }
    ce_generate_root_links(arena, platform, has_headers, &linker.links);
    if (!platform->windows)
        link_commands(&linker, files);
    return linker.links;
}

/* The text files by which build tools learn about a toolkit. */

/* Like the archives' files, generated ones have the same time on every machine, so that a cached
 * build never finds one of them newer. This is the start of 2020. */
#define GENERATED_TIME 1577836800
/* Every pkg-config file finds its toolkit like this, since those of archives are edited to. */
#define RELATIVE_ROOT "${pcfiledir}/.."

struct ce_tree_file ce_generate_file(const char *path, const char *bytes, size_t size,
                                     bool executable)
{
    return (struct ce_tree_file){.listed = {.path = path,
                                            .executable = executable,
                                            .size = size,
                                            .modified = GENERATED_TIME,
                                            .sha256 = ce_sha256_of(bytes, size)},
                                 .text = bytes};
}

static struct ce_tree_file generate_text_file(const char *path, const char *text, bool executable)
{
    return ce_generate_file(path, text, strlen(text), executable);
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
    return generate_text_file(CE_VERSION_FILE, ce_json_finish(arena, root), false);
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
    return generate_text_file(ce_format(arena, CE_PKG_CONFIG_FOLDER "/%s-%s.pc", name, version),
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
                generate_text_file(path, ce_replace(arena, text, RELATIVE_ROOT, root), false));
    }
    return true;
}

/* The files by which an activation steers nvcc and CMake. */

/* An older nvcc has no good way to be given a default compiler. A -ccbin in NVCC_PREPEND_FLAGS
 * cannot hold a space, draws a warning when the build has a -ccbin too, and is ignored before 11.5.
 * The profile's compiler-bindir would capture the build's "-ccbin clang++". What remains is the
 * PATH on which nvcc looks for gcc and g++, which the profile can extend for nvcc alone. */
static const char profile_ending[] = "\n"
                                     "PATH += $(" CE_NVCC_PATH_VARIABLE ")\n";

/* The script is also found by "-ccbin g++", and by a wrapper such as mpicxx. So it looks at nvcc's
 * command line, and steps aside when the build has chosen. */
static const char ccbin_script[] =
    "#!/bin/sh\n"
    "# cudaenv added this script. It makes NVCC_CCBIN work with an nvcc that is older than 12.6.\n"
    "PATH=${PATH#\"$" CE_NVCC_PATH_VARIABLE "\"}\n"
    "pid=$PPID\n"
    "while read -r _ name _ parent _ <\"/proc/$pid/stat\" && [ \"$name\" != '(nvcc)' ]; do\n"
    "    pid=$parent\n"
    "done 2>/dev/null\n"
    "if command -p grep -Eqsz '^(-ccbin|--compiler-bindir)(=|$)' \"/proc/$pid/cmdline\"; then\n"
    "    exec \"${0##*/}\" \"$@\"\n"
    "fi\n"
    "exec \"${NVCC_CCBIN:-${0##*/}}\" \"$@\"\n";

/* FindCUDAToolkit does not know every target's folder, and would take this machine's libraries from
 * the toolkit's root. It also needs librt, which only the cross compiler can find. */
static const char toolchain[] =
    "# cudaenv added this file. The compilers come from CC, CXX and CUDAHOSTCXX.\n"
    "set(CMAKE_SYSTEM_NAME Linux)\n"
    "set(CMAKE_SYSTEM_PROCESSOR aarch64)\n"
    "set(CUDAToolkit_TARGET_DIR \"${CMAKE_CURRENT_LIST_DIR}\")\n"
    "list(PREPEND CMAKE_PREFIX_PATH \"${CMAKE_CURRENT_LIST_DIR}\")\n"
    "get_filename_component(_root \"${CMAKE_CURRENT_LIST_DIR}/../..\" ABSOLUTE)\n"
    "foreach(_folder include lib lib64 lib/stubs lib64/stubs)\n"
    "  list(APPEND CMAKE_IGNORE_PATH \"${_root}/${_folder}\")\n"
    "endforeach()\n"
    "execute_process(COMMAND \"$ENV{CUDAHOSTCXX}\" -print-file-name=librt.a\n"
    "  OUTPUT_VARIABLE _librt ERROR_QUIET)\n"
    "get_filename_component(_folder \"${_librt}\" DIRECTORY)\n"
    "list(APPEND CMAKE_LIBRARY_PATH ${_folder})\n";

bool ce_generate_for_activation(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                                const struct ce_tree_file *nvcc_profile, const struct ce_map *taken,
                                struct ce_tree_files *files, struct ce_error *err)
{
    const struct ce_release_contents *contents = &toolkit->contents;
    const char *given = NULL, *text = NULL;
    if (nvcc_profile && !nvcc_profile->listed.target) {
        if (!ce_read_text(arena, nvcc_profile->stored, CE_MIB, &given, err))
            return false;
        text = given;
        const struct ce_step_scripts scripts = ce_step_scripts(arena, toolkit, taken, &text);
        CE_EACH (script, &scripts)
            CE_PUSH(arena, files, generate_text_file(script->path, script->text, true));
    }
    if (text && !contents->platform->windows && !ce_nvcc_reads_ccbin(contents->release)) {
        text = ce_format(arena, "%s%s", text, profile_ending);
        CE_PUSH(arena, files,
                generate_text_file(CE_CCBIN_SCRIPTS_FOLDER "/gcc", ccbin_script, true));
        CE_PUSH(arena, files,
                generate_text_file(CE_CCBIN_SCRIPTS_FOLDER "/g++", ccbin_script, true));
    }
    if (text && text != given)
        CE_PUSH(arena, files, generate_text_file("bin/nvcc.profile", text, false));
    for (size_t i = 0; ce_platform_at(i); i++) {
        const struct ce_platform *target = ce_platform_at(i);
        if (ce_toolkit_has_target(toolkit, target))
            CE_PUSH(arena, files,
                    generate_text_file(ce_path_join(arena, target->target, CE_TOOLCHAIN_FILE),
                                       toolchain, false));
    }
    return true;
}
