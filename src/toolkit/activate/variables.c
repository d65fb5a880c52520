#include "variables.h"

#include "cudaenv/base/crypto.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/generated.h"
#include "cudaenv/toolkit/layout.h"
#include "cudaenv/toolkit/power_cut.h"
#include "toolkit/store/projects.h"

#include <stdlib.h>

struct builder {
    struct ce_arena *arena;
    const char *root;
    struct ce_edits *edits;
};

static void edit(struct builder *builder, const char *name, const char *separator,
                 const char *value)
{
    CE_PUSH(builder->arena, builder->edits, (struct ce_edit){name, separator, value, NULL});
}

static void set_path(struct builder *builder, const char *name, const char *path)
{
    edit(builder, name, "", ce_os_native_path(builder->arena, path));
}

static const char *in_root(const struct builder *builder, const char *path)
{
    return ce_path_join(builder->arena, builder->root, path);
}

static void prepend_folder(struct builder *builder, const char *name, const char *folder)
{
    edit(builder, name, ce_copy_bytes(builder->arena, &ce_os_list_separator, 1),
         ce_os_native_path(builder->arena, in_root(builder, folder)));
}

/* An HPC SDK keeps its math libraries where nvcc does not look. */
static void add_math_paths(struct builder *builder, const char *root)
{
    edit(builder, "CPATH", ":", ce_path_join(builder->arena, root, "include"));
    edit(builder, "LIBRARY_PATH", ":", ce_path_join(builder->arena, root, "lib64"));
    edit(builder, "LD_LIBRARY_PATH", ":", ce_path_join(builder->arena, root, "lib64"));
    edit(builder, "CMAKE_PREFIX_PATH", ":", root);
}

static void add_linux_paths(struct builder *builder, const struct ce_activation_options *options)
{
    prepend_folder(builder, "LD_LIBRARY_PATH",
                   ce_type_of(in_root(builder, "lib64")) == CE_FOLDER ? "lib64" : "lib");
    if (options->compat)
        prepend_folder(builder, "LD_LIBRARY_PATH", CE_COMPAT_FOLDER);
    /* The toolkit's .pc files describe this machine's libraries, and not a target's. */
    if (!options->target)
        prepend_folder(builder, "PKG_CONFIG_PATH", CE_PKG_CONFIG_FOLDER);
    /* CMake cuts nvcc's library folders at a space, and the linker then finds no runtime. */
    if (strchr(builder->root, ' ') && !options->target)
        prepend_folder(builder, "LIBRARY_PATH", "lib64");
}

static void add_windows_paths(struct builder *builder)
{

    if (ce_type_of(in_root(builder, "bin/x64")) == CE_FOLDER)
        prepend_folder(builder, "PATH", "bin/x64");
    if (ce_type_of(in_root(builder, "NvToolsExt")) == CE_FOLDER)
        set_path(builder, "NVTOOLSEXT_PATH", in_root(builder, "NvToolsExt"));
}

static const char *versioned_name(struct ce_arena *arena, struct ce_version release)
{
    return ce_format(arena, "CUDA_PATH_V%u_%u", release.part[0], release.part[1]);
}

/* MSBuild finds each toolkit by a variable for its minor release. Of two patches of one minor
 * release, the active one has that variable, and otherwise the newer. */
static bool name_other_toolkits(const struct ce_context *context, struct builder *builder,
                                const struct ce_release_contents *active, struct ce_error *err)
{
    struct ce_versions releases;
    struct ce_strings named = {0};
    if (!ce_toolkit_releases(context, active->platform, &releases, err))
        return false;
    CE_PUSH(context->arena, &named, versioned_name(context->arena, active->release));
    for (size_t i = releases.count; i--;) {
        const char *name = versioned_name(context->arena, releases.items[i]);
        struct ce_toolkit toolkit;
        if (!ce_strings_has(&named, name) &&
            ce_toolkit_open(context, active->platform, releases.items[i], &toolkit, err))
            set_path(builder, name, toolkit.root);
        CE_PUSH(context->arena, &named, name);
    }
    return true;
}

bool ce_add_toolkit_edits(const struct ce_context *context, const struct ce_toolkit *toolkit,
                          const struct ce_activation_options *options, struct ce_edits *edits,
                          struct ce_error *err)
{
    const struct ce_release_contents *contents = &toolkit->contents;
    struct builder builder = {context->arena, toolkit->root, edits};
    if (!ce_toolkit_check_after_boot(context, toolkit, err))
        return false;
    ce_prefix_note_use(context, toolkit);
    set_path(&builder, "CUDA_PATH", toolkit->root);
    set_path(&builder, "CUDA_HOME", toolkit->root);
    set_path(&builder, "CUDAToolkit_ROOT", toolkit->root);
    if (!ce_toolkit_is_runtime(toolkit))
        set_path(&builder, "CUDACXX",
                 in_root(&builder, contents->platform->windows ? "bin/nvcc.exe" : "bin/nvcc"));
    if (contents->platform->windows)
        add_windows_paths(&builder);
    else
        add_linux_paths(&builder, options);
    prepend_folder(&builder, "PATH", "bin");
    if (toolkit->math_root)
        add_math_paths(&builder, toolkit->math_root);
    const char *name = versioned_name(context->arena, contents->release);
    set_path(&builder, name, toolkit->root);
    edit(&builder, "CUDA_PATH_VX_Y", "", name);
    return options->standalone || name_other_toolkits(context, &builder, contents, err);
}

/* nvcc finds cl.exe on PATH. It then runs vcvars, which takes the newest toolset's headers unless
 * VCToolsVersion names another. MSBuild reads that variable too, and fails with MSB8052 for a
 * toolset of an older generation, so such a one is given to nvcc alone. */
static void add_msvc(struct builder *builder, const struct ce_host_compiler *compiler)
{
    struct ce_arena *arena = builder->arena;
    const char *folder = ce_path_parent(arena, compiler->path);
    edit(builder, "PATH", ";", ce_os_native_path(arena, folder));
    if (compiler->toolset && compiler->suits_msbuild) {
        edit(builder, "VCToolsVersion", "", compiler->toolset);
    } else if (compiler->toolset) {
        const char *toolset = ce_path_clean(arena, ce_path_join(arena, folder, "../../.."));
        edit(builder, "INCLUDES", " ", ce_format(arena, "\"-I%s/include\"", toolset));
        edit(builder, "LIBRARIES", " ", ce_format(arena, "\"/LIBPATH:%s/lib/x64\"", toolset));
    }
}

static bool ccbin_flag_works(const struct ce_toolkit *toolkit,
                             const struct ce_host_compiler *compiler)
{
    return !strchr(compiler->path, ' ') &&
           ce_version_compare(toolkit->contents.release, (struct ce_version){{11, 5}, 2}) >= 0;
}

/* Before nvcc reads its profile, it asks the gcc on PATH for the compiler's family, its processor
 * and its default dialect, which became C++17 in gcc 11. The scripts that generated.c describes
 * cannot change that answer, so they serve only a compiler that would give the same one. */
static bool scripts_suit(const struct ce_toolkit *toolkit, const struct ce_host_compiler *compiler,
                         bool is_like_path_gcc)
{
    const char *gcc_version = compiler->name ? ce_after(compiler->name, "gcc ") : NULL;
    return is_like_path_gcc && gcc_version &&
           (strtoul(gcc_version, NULL, 10) >= 11 || !ccbin_flag_works(toolkit, compiler));
}

static void add_ccbin_flag(struct builder *builder, const struct ce_toolkit *toolkit,
                           struct ce_host_compiler *compiler, bool could_get_scripts)
{
    struct ce_arena *arena = builder->arena;
    struct ce_version release = toolkit->contents.release;
    if (ccbin_flag_works(toolkit, compiler)) {
        edit(builder, "NVCC_PREPEND_FLAGS", " ", ce_format(arena, "-ccbin %s", compiler->path));
    } else if (!compiler->problem) {
        compiler->problem = ce_format(
            arena, "CMake will use %s, but this nvcc cannot be told of it through a variable",
            compiler->path);
        compiler->hint =
            ce_is_adopted(&toolkit->contents) || !could_get_scripts
                ? "give it to nvcc with -ccbin"
                : ce_format(arena, "run 'cudaenv install %s', which adds the files for that",
                            ce_version_show(release).text);
    }
}

/* ccache takes nvcc's host compiler for the gcc on PATH, so its keys need the real one. */
static void add_ccache_namespace(struct builder *builder, const struct ce_host_compiler *compiler)
{
    const char *identity = ce_format(builder->arena, "%s\n%s", compiler->name, compiler->path);
    struct ce_digest digest = ce_sha256_of(identity, strlen(identity));
    edit(builder, "CCACHE_NAMESPACE", "+",
         ce_format(builder->arena, "cudaenv-%.12s", ce_digest_hex(&digest).text));
}

void ce_add_compiler_edits(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                           struct ce_host_compiler *compiler, bool is_like_path_gcc,
                           struct ce_edits *edits)
{
    struct builder builder = {arena, toolkit->root, edits};
    if (!compiler->path || compiler->is_default)
        return;
    set_path(&builder, "CUDAHOSTCXX", compiler->path);
    if (toolkit->contents.platform->windows) {
        add_msvc(&builder, compiler);
        return;
    }
    add_ccache_namespace(&builder, compiler);
    if (compiler->in_flags)
        return;
    set_path(&builder, "NVCC_CCBIN", compiler->path);
    if (ce_nvcc_reads_ccbin(toolkit->contents.release))
        return;
    const char *scripts = in_root(&builder, CE_CCBIN_SCRIPTS_FOLDER);
    bool suit = scripts_suit(toolkit, compiler, is_like_path_gcc);
    if (suit && ce_type_of(scripts) == CE_FOLDER)
        edit(&builder, CE_NVCC_PATH_VARIABLE, "", ce_format(arena, "%s:", scripts));
    else
        add_ccbin_flag(&builder, toolkit, compiler, suit);
}

void ce_add_target_edits(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                         const struct ce_platform *target, const char *compiler,
                         struct ce_edits *edits)
{
    struct builder builder = {arena, toolkit->root, edits};
    const char *name = ce_replace(
        arena, ce_replace(arena, ce_path_name(compiler), "clang++", "clang"), "g++", "gcc");
    const char *c_compiler = ce_path_join(arena, ce_path_parent(arena, compiler), name);
    set_path(&builder, "CXX", compiler);
    if (ce_os_executable(arena, c_compiler))
        set_path(&builder, "CC", c_compiler);
    set_path(&builder, "CMAKE_TOOLCHAIN_FILE",
             in_root(&builder, ce_path_join(arena, target->target, CE_TOOLCHAIN_FILE)));
    /* nvcc sees from the compiler that the target is Arm, but not whether it is a Jetson. */
    edit(&builder, "NVCC_PREPEND_FLAGS", " ",
         ce_format(arena, "-target-dir %s", ce_path_name(target->target)));
    edit(&builder, CE_TARGET_VARIABLE, "", target->name);
}
