#include "activation.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "toolkit/catalog/archive.h"
#include "toolkit/home/projects.h"
#include "toolkit/host/compilers.h"
#include "toolkit/host/host_compiler.h"

#include <assert.h>
#include <stdlib.h>

/* The state is the format's number and then " name,separator,value" for each edit, with ",before"
 * where the variable was set. The fields are percent-encoded. */
#define FORMAT "1"

void ce_edits_apply(struct ce_arena *arena, const struct ce_edits *edits,
                    struct ce_strings *environment)
{
    assert(!ce_variables_get(environment, CE_STATE_VARIABLE));
    struct ce_buf state = {0};
    ce_buf_add(&state, FORMAT);
    CE_EACH (edit, edits) {
        const char *before = ce_variables_get(environment, edit->name), *value = edit->value;
        if (*edit->separator && before && *before)
            value = ce_format(arena, "%s%s%s", value, edit->separator, before);
        ce_variables_set(arena, environment, edit->name, value);
        ce_buf_format(&state, " %s,%s,%s", edit->name,
                      ce_percent_encode(arena, edit->separator, ":"),
                      ce_percent_encode(arena, edit->value, "/:\\"));
        /* Of a list, only the fact that it was set is needed. */
        if (before)
            ce_buf_format(&state, ",%s",
                          *edit->separator ? "" : ce_percent_encode(arena, before, "/:\\"));
    }
    ce_variables_set(arena, environment, CE_STATE_VARIABLE, ce_buf_finish(&state, arena));
}

static bool is_variable_name(const char *name)
{
    return *name >= 'A' &&
           strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_") ==
               strlen(name);
}

struct ce_edits ce_edits_in(struct ce_arena *arena, const struct ce_strings *environment)
{
    const char *state = ce_variables_get(environment, CE_STATE_VARIABLE);
    const char *rest = state ? ce_after(state, FORMAT " ") : NULL;
    struct ce_strings items = ce_words(arena, rest ? rest : "", " ");
    struct ce_edits edits = {0};
    CE_EACH (item, &items) {
        struct ce_strings fields = ce_split(arena, *item, ',');
        CE_EACH (field, &fields)
            *field = ce_percent_decode(arena, *field);
        const char **field = fields.items;
        if (fields.count < 3 || !is_variable_name(field[0]))
            return (struct ce_edits){0};
        CE_PUSH(arena, &edits,
                (struct ce_edit){field[0], field[1], field[2], fields.count > 3 ? field[3] : NULL});
    }
    return edits;
}

/* Takes one occurrence of the edit's value out of the list, wherever other tools have moved it. */
static const char *without_item(struct ce_arena *arena, const char *list,
                                const struct ce_edit *edit)
{
    const char *gap = edit->separator;
    const char *padded = ce_format(arena, "%s%s%s", gap, list, gap),
               *item = ce_format(arena, "%s%s%s", gap, edit->value, gap);
    const char *found = strstr(padded, item);
    if (!found)
        return list;
    const char *rest =
        ce_format(arena, "%.*s%s%s", (int)(found - padded), padded, gap, found + strlen(item));
    size_t size = strlen(rest), padding = 2 * strlen(gap);
    return size < padding ? edit->before : ce_copy_bytes(arena, rest + strlen(gap), size - padding);
}

/* A variable that the user has since given another value keeps it. */
void ce_deactivate(struct ce_arena *arena, struct ce_strings *environment)
{
    struct ce_edits edits = ce_edits_in(arena, environment);
    for (size_t i = edits.count; i--;) {
        const struct ce_edit *edit = &edits.items[i];
        const char *now = ce_variables_get(environment, edit->name);
        if (now && *edit->separator)
            ce_variables_set(arena, environment, edit->name, without_item(arena, now, edit));
        else if (now && ce_equal(now, edit->value))
            ce_variables_set(arena, environment, edit->name, edit->before);
    }
    ce_variables_set(arena, environment, CE_STATE_VARIABLE, NULL);
}

/* The edits that make build tools find a toolkit and its host compiler. */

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

/* Appends the edits for the toolkit's own folders and programs. */
static bool add_toolkit_edits(const struct ce_context *context, const struct ce_toolkit *toolkit,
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
    return !strchr(compiler->path, ' ') && !ce_version_before(toolkit->contents.release, 11, 5);
}

/* Before nvcc reads its profile, it asks the gcc on PATH for the compiler's family, its processor
 * and its default dialect, which became C++17 in gcc 11. The scripts that generate.c describes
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

/* Appends the edits that hand the compiler to nvcc, CMake and ccache. Where this nvcc cannot be
 * told of it, the compiler gets a problem.
 * `is_like_path_gcc` says that PATH has a gcc, and that it builds for the same processor. */
static void add_compiler_edits(struct ce_arena *arena, const struct ce_toolkit *toolkit,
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

/* Appends the edits that make nvcc, CMake and make build for the target with this cross compiler.
 */
static void add_target_edits(struct ce_arena *arena, const struct ce_toolkit *toolkit,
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

const char *ce_activated_value(struct ce_arena *arena, const struct ce_strings *environment,
                               const char *name)
{
    struct ce_edits edits = ce_edits_in(arena, environment);
    CE_EACH (edit, &edits)
        if (ce_equal(edit->name, name))
            return edit->value;
    return NULL;
}

bool ce_active_toolkit(const struct ce_context *context, const struct ce_strings *environment,
                       struct ce_toolkit *toolkit, struct ce_error *err)
{
    const char *name = ce_activated_value(context->arena, environment, CE_ACTIVE_VARIABLE);
    const char *root = ce_activated_value(context->arena, environment, "CUDA_HOME");
    struct ce_version release;
    if (!name || !root || !ce_release_parse(name, &release))
        return ce_fail(err, CE_NOT_FOUND, "no toolkit is active");
    /* An adopted toolkit's record is not in its root, and is found by the release. */
    return ce_toolkit_open_at(context, ce_os_plain_path(context->arena, root), toolkit, err) ||
           ce_toolkit_open(context, ce_platform_native(), release, toolkit, err);
}

bool ce_compat_is_active(struct ce_arena *arena, const struct ce_strings *environment)
{
    struct ce_edits edits = ce_edits_in(arena, environment);
    CE_EACH (edit, &edits)
        if (ce_equal(edit->name, "LD_LIBRARY_PATH") &&
            ce_ends_with(edit->value, "/" CE_COMPAT_FOLDER))
            return true;
    return false;
}

static bool check_root(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                       struct ce_error *err)
{
    if (!strchr(toolkit->root, ce_os_list_separator))
        return ce_toolkit_is_there(arena, toolkit, err);
    ce_error_set(err, CE_FAILED, "%s cannot go on PATH, where '%c' separates folders",
                 toolkit->root, ce_os_list_separator);
    return ce_hint(err, "set CUDAENV_HOME to a link to that folder, with a name that has no '%c'",
                   ce_os_list_separator);
}

/* Unlike a native build, a cross build without its compiler would succeed with the wrong result, so
 * here a problem is a failure. */
static bool add_cross_compiler(const struct ce_context *context, const struct ce_toolkit *toolkit,
                               const struct ce_platform *target, struct ce_activation *activation,
                               struct ce_error *err)
{
    struct ce_host_compiler *compiler = &activation->compiler;
    struct ce_version_text release = ce_version_show(toolkit->contents.release);
    if (!ce_toolkit_has_target(toolkit, target)) {
        ce_error_set(err, CE_FAILED, "CUDA %s has no headers and libraries for %s", release.text,
                     target->name);
        return ce_hint(err, "run 'cudaenv install %s --target %s'", release.text, target->name);
    }
    *compiler = ce_cross_compiler_choose(context, toolkit, &activation->environment);
    add_compiler_edits(context->arena, toolkit, compiler, false, &activation->edits);
    if (compiler->problem)
        return ce_fail(err, CE_FAILED, "%s", compiler->problem) ||
               ce_hint(err, "%s", compiler->hint);
    add_target_edits(context->arena, toolkit, target, compiler->path, &activation->edits);
    return true;
}

bool ce_activate(const struct ce_context *context, const struct ce_toolkit *toolkit,
                 const struct ce_activation_options *options, const struct ce_strings *environment,
                 struct ce_activation *activation, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_edits *edits = &activation->edits;
    const char *release = ce_copy(arena, ce_version_show(toolkit->contents.release).text);
    *activation = (struct ce_activation){.environment = ce_variables_copy(arena, environment)};
    ce_deactivate(arena, &activation->environment);
    if (!check_root(arena, toolkit, err) ||
        !add_toolkit_edits(context, toolkit, options, edits, err))
        return false;
    if (options->target) {
        if (!add_cross_compiler(context, toolkit, options->target, activation, err))
            return false;
    } else if (!options->without_compiler && !ce_toolkit_is_runtime(toolkit)) {
        activation->compiler = ce_host_compiler_choose(context, toolkit, &activation->environment);
        bool has_gcc = ce_find_program(arena, &activation->environment, "gcc");
        add_compiler_edits(arena, toolkit, &activation->compiler, has_gcc, edits);
    }
    CE_PUSH(arena, edits, (struct ce_edit){CE_ACTIVE_VARIABLE, "", release, NULL});
    if (options->named)
        CE_PUSH(arena, edits, (struct ce_edit){"CUDAENV_VERSION", "", release, NULL});
    ce_edits_apply(arena, edits, &activation->environment);
    return true;
}

void ce_activation_add(struct ce_arena *arena, struct ce_activation *activation,
                       struct ce_edit edit)
{
    ce_deactivate(arena, &activation->environment);
    CE_PUSH(arena, &activation->edits, edit);
    ce_edits_apply(arena, &activation->edits, &activation->environment);
}

struct ce_changes ce_environment_changes(struct ce_arena *arena, const struct ce_strings *before,
                                         const struct ce_strings *after)
{
    struct ce_edits lists[] = {ce_edits_in(arena, after), ce_edits_in(arena, before)};
    struct ce_strings names = {0};
    for (size_t i = 0; i < CE_COUNT(lists); i++)
        CE_EACH (each, &lists[i])
            ce_strings_add_once(arena, &names, each->name);
    const char *old_path = ce_variables_get(before, "PATH"),
               *path = ce_variables_get(after, "PATH");
    if (old_path && path && !ce_equal(old_path, path))
        ce_strings_add_once(arena, &names, "PATH");
    if (lists[0].count || ce_variables_get(before, CE_STATE_VARIABLE))
        CE_PUSH(arena, &names, CE_STATE_VARIABLE);
    struct ce_changes changes = {0};
    CE_EACH (name, &names)
        CE_PUSH(arena, &changes, (struct ce_change){*name, ce_variables_get(after, *name)});
    return changes;
}

/* Hands an activation to programs that start later, where no shell would carry it. */

bool ce_export_to_github(struct ce_arena *arena, const struct ce_changes *changes,
                         const struct ce_strings *environment, struct ce_error *err)
{
    struct ce_buf variables = {0}, folders = {0};
    struct ce_edits edits = ce_edits_in(arena, environment);
    bool ok = true;
    CE_EACH (edit, &edits) {
        if (!ce_equal(edit->name, "PATH"))
            continue;
        ce_buf_format(&folders, "%s\n", edit->value);
        if (strpbrk(edit->value, "\r\n"))
            ok = ce_fail(err, CE_FAILED,
                         "GITHUB_PATH cannot hold a folder with a line break in its name");
    }
    /* The runner cannot unset a variable, so it gets an empty value. */
    CE_EACH (change, changes)
        if (!ce_equal(change->name, "PATH"))
            ce_github_assign(&variables, change->name, change->value ? change->value : "");
    ok = ok && ce_github_append("GITHUB_PATH", &folders, err) &&
         ce_github_append("GITHUB_ENV", &variables, err);
    ce_buf_free(&variables);
    ce_buf_free(&folders);
    return ok;
}

/* PATH is the one that may be too long, so it goes first, while nothing else has changed. */
bool ce_persist_changes(const struct ce_changes *changes, struct ce_error *err)
{
    for (int path = 1; path >= 0; path--)
        CE_EACH (change, changes)
            if (ce_equal(change->name, "PATH") == path &&
                !ce_os_set_user_variable(change->name, change->value, err))
                return false;
    ce_os_announce_user_variables();
    return true;
}
