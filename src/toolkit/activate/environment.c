#include "cudaenv/toolkit/environment.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/variables.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "cudaenv/toolkit/layout.h"
#include "edits.h"

#define ACTIVE_VARIABLE "CUDAENV_ACTIVE"

struct builder {
    struct ce_arena *arena;
    const char *root;
    struct ce_edits edits;
};

void ce_deactivate(struct ce_arena *arena, struct ce_strings *environment)
{
    ce_edits_undo(arena, environment);
}

bool ce_active_release(const struct ce_context *context, const struct ce_strings *environment,
                       struct ce_version *release)
{
    struct ce_edits edits = ce_edits_in(context->arena, environment);
    CE_EACH (each, &edits)
        if (ce_equal(each->name, ACTIVE_VARIABLE))
            return ce_release_parse(each->value, release);
    return false;
}

static void edit(struct builder *builder, const char *name, const char *separator,
                 const char *value)
{
    CE_PUSH(builder->arena, &builder->edits, (struct ce_edit){name, separator, value, NULL});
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

/* An HPC SDK keeps them where nvcc does not look. */
static void add_math_paths(struct builder *builder, const char *root)
{
    edit(builder, "CPATH", ":", ce_path_join(builder->arena, root, "include"));
    edit(builder, "LIBRARY_PATH", ":", ce_path_join(builder->arena, root, "lib64"));
    edit(builder, "LD_LIBRARY_PATH", ":", ce_path_join(builder->arena, root, "lib64"));
    edit(builder, "CMAKE_PREFIX_PATH", ":", root);
}

static void add_linux_paths(struct builder *builder)
{
    set_path(builder, "CUDACXX", in_root(builder, "bin/nvcc"));
    prepend_folder(builder, "LD_LIBRARY_PATH",
                   ce_type_of(in_root(builder, "lib64")) == CE_FOLDER ? "lib64" : "lib");
    prepend_folder(builder, "PKG_CONFIG_PATH", CE_PKG_CONFIG_FOLDER);
    /* CMake cuts nvcc's library folders at a space, and the linker then finds no runtime. */
    if (strchr(builder->root, ' '))
        prepend_folder(builder, "LIBRARY_PATH", "lib64");
}

static void add_windows_paths(struct builder *builder)
{
    set_path(builder, "CUDACXX", in_root(builder, "bin/nvcc.exe"));
    if (ce_type_of(in_root(builder, "bin/x64")) == CE_FOLDER)
        prepend_folder(builder, "PATH", "bin/x64");
    if (ce_type_of(in_root(builder, "NvToolsExt")) == CE_FOLDER)
        set_path(builder, "NVTOOLSEXT_PATH", in_root(builder, "NvToolsExt"));
}

static const char *versioned_name(struct ce_arena *arena, struct ce_version release)
{
    return ce_format(arena, "CUDA_PATH_V%u_%u", release.part[0], release.part[1]);
}

/* Of two patches of one minor release, the active one has the name, and otherwise the newer. */
static bool name_all_toolkits(const struct ce_context *context, struct builder *builder,
                              const struct ce_release_contents *active, struct ce_error *err)
{
    struct ce_versions releases;
    struct ce_strings named = {0};
    if (!ce_toolkit_releases(context, active->platform, &releases, err))
        return false;
    CE_PUSH(context->arena, &releases, active->release);
    for (size_t i = releases.count; i--;) {
        const char *name = versioned_name(context->arena, releases.items[i]);
        struct ce_toolkit toolkit;
        if (!ce_strings_has(&named, name) &&
            ce_toolkit_open(context, active->platform, releases.items[i], &toolkit, err))
            set_path(builder, name, toolkit.root);
        CE_PUSH(context->arena, &named, name);
    }
    edit(builder, "CUDA_PATH_VX_Y", "", versioned_name(context->arena, active->release));
    return true;
}

/* nvcc before 12.5 ignores NVCC_CCBIN, so the flag it is. CMake reads CUDAHOSTCXX. */
static void export_compiler(struct builder *builder, const struct ce_host_compiler *compiler)
{
    if (!compiler->path || compiler->is_default)
        return;
    set_path(builder, "CUDAHOSTCXX", compiler->path);
    /* nvcc runs vcvars, which would take the newest toolset's headers. */
    if (compiler->toolset)
        edit(builder, "VCToolsVersion", "", compiler->toolset);
    const char *quote = strchr(compiler->path, ' ') ? "\"" : "";
    if (!compiler->in_flags)
        edit(builder, "NVCC_PREPEND_FLAGS", " ",
             ce_format(builder->arena, "-ccbin %s%s%s", quote, compiler->path, quote));
}

bool ce_activate(const struct ce_context *context, const struct ce_toolkit *toolkit,
                 enum ce_activation_kind kind, const struct ce_strings *environment,
                 struct ce_activation *activation, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct builder builder = {.arena = arena, .root = toolkit->root};
    const char *release = ce_copy(arena, ce_version_show(toolkit->contents.release).text);
    if (!ce_toolkit_is_there(arena, toolkit, err))
        return false;
    if (strchr(toolkit->root, ce_os_list_separator)) {
        ce_error_set(err, CE_FAILED, "%s cannot go on PATH, where '%c' separates folders",
                     toolkit->root, ce_os_list_separator);
        return ce_hint(err,
                       "set CUDAENV_HOME to a link to that folder, with a name that has no '%c'",
                       ce_os_list_separator);
    }
    activation->environment = ce_variables_copy(arena, environment);
    ce_deactivate(arena, &activation->environment);
    activation->compiler =
        kind == CE_PERSISTENT ? (struct ce_host_compiler){0}
                              : ce_host_compiler_choose(context, toolkit, &activation->environment);
    set_path(&builder, "CUDA_PATH", toolkit->root);
    set_path(&builder, "CUDA_HOME", toolkit->root);
    set_path(&builder, "CUDAToolkit_ROOT", toolkit->root);
    (toolkit->contents.platform->windows ? add_windows_paths : add_linux_paths)(&builder);
    prepend_folder(&builder, "PATH", "bin");
    if (toolkit->math_root)
        add_math_paths(&builder, toolkit->math_root);
    if (!name_all_toolkits(context, &builder, &toolkit->contents, err))
        return false;
    export_compiler(&builder, &activation->compiler);
    edit(&builder, ACTIVE_VARIABLE, "", release);
    if (kind == CE_NAMED)
        edit(&builder, "CUDAENV_VERSION", "", release);
    ce_edits_apply(arena, &builder.edits, &activation->environment);
    return true;
}

bool ce_check_nvcc_can_run(const struct ce_toolkit *toolkit, struct ce_error *err)
{
    const char *special = strpbrk(toolkit->root, "$`\"");
    if (!special || toolkit->contents.platform->windows)
        return true;
    ce_error_set(err, CE_FAILED,
                 "nvcc cannot work from %s, since it would pass the '%c' to a shell", toolkit->root,
                 *special);
    return ce_hint(err, "set CUDAENV_HOME to a folder without $, ` or \" in its path");
}

struct ce_changes ce_environment_changes(struct ce_arena *arena, const struct ce_strings *before,
                                         const struct ce_strings *after)
{
    struct ce_edits lists[] = {ce_edits_in(arena, after), ce_edits_in(arena, before)};
    struct ce_strings names = {0};
    for (size_t i = 0; i < CE_COUNT(lists); i++)
        CE_EACH (each, &lists[i])
            ce_strings_add_once(arena, &names, each->name);
    if (names.count || ce_variables_get(before, CE_STATE_VARIABLE))
        CE_PUSH(arena, &names, CE_STATE_VARIABLE);
    struct ce_changes changes = {0};
    CE_EACH (name, &names)
        CE_PUSH(arena, &changes, (struct ce_change){*name, ce_variables_get(after, *name)});
    return changes;
}
