#include "cudaenv/compile/launcher.h"

#include "cudaenv/base/crypto.h"
#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/cache/cache.h"
#include "cudaenv/cache/results.h"
#include "cudaenv/core/text.h"
#include "host/host.h"
#include "inputs/toolchain.h"

#include <inttypes.h>
#include <strings.h>

/* This script goes before a whole call of nvcc. ccache tells the kind of a compiler by its name. */
#define CMAKE_LAUNCHER "cudaenv-nvcc"
/* This lists the wrappers that the calls of cudaenv above this one have run. */
#define WRAPPERS_VARIABLE "CUDAENV_NVCC_WRAPPERS"
#define USUAL_NVCC "/usr/local/cuda/bin/nvcc"
#define SCRIPT_LIMIT (64 * CE_KIB)

static void drop_launchers_from_path(struct ce_arena *arena, struct ce_strings *environment)
{
    struct ce_strings folders = ce_variables_path(arena, environment), kept = {0};
    CE_EACH (folder, &folders)
        if (!ce_launched_nvcc(arena, *folder))
            CE_PUSH(arena, &kept, *folder);
    if (kept.count < folders.count)
        ce_variables_set(arena, environment, "PATH", ce_join(arena, &kept, ":"));
}

bool ce_compile_cache_setting(bool *is_on, struct ce_error *err)
{
    static const char *const words[] = {"0", "1", "false", "true", "off", "on", "no", "yes"};
    const char *value = ce_os_variable(CE_COMPILE_CACHE_VARIABLE);
    for (size_t i = 0; value && i < CE_COUNT(words); i++) {
        if (strcasecmp(value, words[i]) == 0) {
            *is_on = i % 2;
            return true;
        }
    }
    return !value ||
           ce_fail(err, CE_USAGE, CE_COMPILE_CACHE_VARIABLE " must be 1 or 0, not '%s'", value) ||
           ce_hint(err, "set it to 1 to turn the compile cache on, and to 0 to turn it off");
}

bool ce_compile_check_environment(struct ce_arena *arena, const struct ce_strings *environment,
                                  struct ce_error *err)
{
    const struct ce_strings words = ce_words(arena, "nvcc -c a.cu", " ");
    struct ce_nvcc_call call;
    return ce_toolchain_check_environment(environment, err) &&
           (ce_nvcc_call_parse(arena, &words, environment, ce_gnu_host.is_safe_flag, &call, err) ||
            ce_wrap(err, "NVCC_PREPEND_FLAGS or NVCC_APPEND_FLAGS"));
}

bool ce_is_nvcc(struct ce_arena *arena, const char *program)
{
    const char *name = ce_path_name(program), *version = ce_after(name, "nvcc");
    if (version && !version[strspn(version, "-_.0123456789")])
        return true;
    const char *profile = ce_path_join(arena, ce_path_parent(arena, program), "nvcc.profile");
    return strstr(name, "nvcc") && ce_type_of(profile) == CE_REGULAR;
}

static const char *next_nvcc(struct ce_arena *arena, const struct ce_strings *environment,
                             const struct ce_strings *wrappers)
{
    struct ce_strings folders = ce_variables_path(arena, environment), kept = {0}, searched = {0};
    CE_EACH (folder, &folders)
        if (!ce_strings_has(wrappers, ce_nvcc_behind(arena, ce_path_join(arena, *folder, "nvcc"))))
            CE_PUSH(arena, &kept, *folder);
    ce_variables_set(arena, &searched, "PATH", ce_join(arena, &kept, ":"));
    return ce_nvcc_on_path(arena, &searched);
}

const char *ce_find_real_nvcc(struct ce_arena *arena, struct ce_strings *environment,
                              const char *name)
{
    const char *found = ce_find_program(arena, environment, name);
    if (!found || ce_os_traits.windows_names || !ce_equal(ce_path_name(found), "nvcc"))
        return found;
    const char *entered = ce_variables_get(environment, WRAPPERS_VARIABLE);
    struct ce_strings wrappers = ce_words(arena, entered ? entered : "", ":");
    bool is_cache = ce_is_compiler_cache(arena, found);
    if (is_cache && strchr(name, '/') &&
        !ce_after(ce_path_name(ce_resolve_path(arena, found)), "cudaenv"))
        return found;
    found = ce_nvcc_behind(arena, found);
    if (is_cache || ce_strings_has(&wrappers, found))
        found = next_nvcc(arena, environment, &wrappers);
    if (found && ce_type_of(ce_format(arena, "%s.profile", found)) == CE_ABSENT) {
        drop_launchers_from_path(arena, environment);
        CE_PUSH(arena, &wrappers, found);
        ce_variables_set(arena, environment, WRAPPERS_VARIABLE, ce_join(arena, &wrappers, ":"));
    }
    return found;
}

struct launcher {
    struct ce_arena *arena;
    const char *own;
    const char *nvcc; /* It is NULL when there is none, and then only CMake's script is made. */
    struct ce_digest identity;
    const char *root;
};

static const char *quote_for_sh(struct ce_arena *arena, const char *text)
{
    return ce_format(arena, "'%s'", ce_replace(arena, text, "'", "'\\''"));
}

/* ccache tells compilers apart by size and time, and sccache by contents. So a script gets both its
 * time and a line of its text from the identity of the nvcc behind it. */
static bool write_script(const struct launcher *launcher, const char *name, const char *prologue,
                         struct ce_error *err)
{
    struct ce_arena *arena = launcher->arena;
    const char *path = ce_path_join(arena, launcher->root, name), *old;
    const char *own = quote_for_sh(arena, launcher->own);
    const char *text = ce_format(arena,
                                 "#!/bin/sh\n"
                                 "# This runs nvcc %.16s through cudaenv's compile cache.\n"
                                 "%s\n"
                                 "if [ -x %s ]; then exec %s compile \"$@\"; fi\n"
                                 "exec \"$@\"\n",
                                 ce_digest_hex(&launcher->identity).text, prologue, own, own);
    const unsigned char *bytes = launcher->identity.bytes;
    int64_t time =
        (1000000000 + (bytes[0] << 20 | bytes[1] << 12 | bytes[2] << 4 | bytes[3] >> 4)) *
        CE_SECOND;
    struct ce_stat stat;
    struct ce_draft draft = {0};
    bool ok = (ce_read_text(arena, path, SCRIPT_LIMIT, &old, err) && ce_equal(old, text) &&
               ce_os_stat(path, &stat, err) && stat.modified == time) ||
              (ce_draft_open(arena, path, &draft, err) &&
               ce_os_write(&draft.file, 0, text, strlen(text), err) &&
               ce_os_file_set_mode_and_time(&draft.file, 0755, time, err) &&
               ce_draft_publish(&draft, err));
    ce_draft_close(&draft);
    return ok && (ce_os_executable(arena, path) ||
                  ce_fail(err, CE_DENIED, "programs cannot run from %s", launcher->root));
}

static bool add_link(const char *target, const char *path, struct ce_error *err)
{
    return ce_os_symlink(target, path, false, err) || err->kind == CE_EXISTS;
}

static bool is_cuda_tool(const char *name)
{
    static const char *const starts[] = {"__nv", "bin2c",  "compute", "crt", "cu",    "fatbinary",
                                         "ncu",  "nsight", "nsys",    "nv",  "ptxas", "tileiras"};
    for (size_t i = 0; i < CE_COUNT(starts); i++)
        if (ce_after(name, starts[i]))
            return true;
    return false;
}

/* An nvcc may also live in /usr or in a conda environment. The other programs there are not linked,
 * since they would then come first on PATH and run from another prefix. */
static bool link_toolkit(const struct launcher *launcher, struct ce_error *err)
{
    struct ce_arena *arena = launcher->arena;
    const char *bin = ce_path_parent(arena, launcher->nvcc), *toolkit = ce_path_parent(arena, bin);
    struct ce_strings names, tools;
    if (!ce_list_folder(arena, toolkit, &names, err) || !ce_list_folder(arena, bin, &tools, err))
        return false;
    bool is_only_cuda = ce_strings_has(&names, "version.json");
    CE_EACH (name, &names)
        if (**name != '.' && !add_link(ce_path_join(arena, toolkit, *name),
                                       ce_path_join(arena, launcher->root, *name), err))
            return false;
    CE_EACH (tool, &tools)
        if (!ce_equal(*tool, "nvcc") && (is_only_cuda || is_cuda_tool(*tool)) &&
            !add_link(ce_path_join(arena, bin, *tool),
                      ce_format(arena, "%s/bin/%s", launcher->root, *tool), err))
            return false;
    return add_link(launcher->nvcc, ce_path_join(arena, launcher->root, CE_LAUNCHER_LINK), err);
}

/* sccache takes whatever follows it for the compiler, and first tests that with an option. So
 * CMake's script answers as nvcc when it is given no program. */
static bool make_in(struct launcher *launcher, const char *folder, struct ce_error *err)
{
    struct ce_arena *arena = launcher->arena;
    const char *nvcc = launcher->nvcc ? launcher->nvcc : "nvcc";
    const struct ce_digest name = ce_sha256_of(nvcc, strlen(nvcc));
    const char *add_nvcc = ce_format(arena, "set -- %s \"$@\"", quote_for_sh(arena, nvcc));
    launcher->root = ce_format(arena, "%s/launchers/%.16s", folder, ce_digest_hex(&name).text);
    if (strpbrk(folder, ":;"))
        return ce_fail(err, CE_FAILED, "PATH or CMake would cut the path %s in two", folder);
    return ce_make_folders(ce_path_join(arena, launcher->root, "bin"), err) &&
           write_script(launcher, CMAKE_LAUNCHER,
                        ce_format(arena, "case $1 in -*) %s ;; esac", add_nvcc), err) &&
           (!launcher->nvcc ||
            (link_toolkit(launcher, err) && write_script(launcher, "bin/nvcc", add_nvcc, err)));
}

/* The home is the first choice, since people delete caches and builds keep a launcher's path. */
static bool make_launcher(const struct ce_context *context, const char *nvcc,
                          struct launcher *launcher, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_stat stat = {0};
    const char *cache;
    *launcher = (struct launcher){.arena = arena};
    if (!ce_os_own_path(arena, &launcher->own, err) ||
        (nvcc && (!ce_absolute_path(arena, nvcc, &launcher->nvcc, err) ||
                  !ce_os_stat_target(nvcc, &stat, err))))
        return false;
    const char *identity =
        ce_format(arena, "%s %" PRIu64 " %" PRId64,
                  nvcc ? ce_resolve_path(arena, launcher->nvcc) : "", stat.size, stat.modified);
    launcher->identity = ce_sha256_of(identity, strlen(identity));
    return make_in(launcher, context->home, err) ||
           (ce_cache_folder(context, &cache, err) && make_in(launcher, cache, err));
}

static bool needs_quotes(struct ce_arena *arena, const char *path)
{
    return !ce_equal(ce_percent_encode(arena, path, "/+"), path);
}

/* PyTorch copies its variable into a ninja file, from which it reaches a shell. */
static const char *quote_for_ninja(struct ce_arena *arena, const char *path)
{
    if (!needs_quotes(arena, path))
        return path;
    return ce_replace(arena, quote_for_sh(arena, path), "$", "$$");
}

/* Returns the nvcc of the toolkit that a variable names, or NULL. */
static const char *nvcc_of_home(struct ce_arena *arena, const struct ce_strings *environment)
{
    static const char *const homes[] = {"CUDA_HOME", "CUDA_PATH"};
    for (size_t i = 0; i < CE_COUNT(homes); i++) {
        const char *home = ce_variables_get(environment, homes[i]);
        if (home && *home)
            return ce_path_join(arena, home, "bin/nvcc");
    }
    return NULL;
}

/* This is the order in which PyTorch looks. */
static const char *find_toolkit_nvcc(struct ce_arena *arena, const struct ce_strings *environment)
{
    const char *found = nvcc_of_home(arena, environment);
    found = found ? found : ce_nvcc_on_path(arena, environment);
    return found ? found : USUAL_NVCC;
}

/* Says whether a build that looks for a toolkit would find another nvcc than this one. */
static bool home_has_other_nvcc(struct ce_arena *arena, const struct ce_strings *environment,
                                const char *nvcc)
{
    const char *found = nvcc_of_home(arena, environment);
    found = found ? found : USUAL_NVCC;
    return ce_os_executable(arena, found) && !ce_is_same_file(ce_nvcc_behind(arena, found), nvcc);
}

void ce_launcher_check_home(const struct ce_context *context, const struct ce_strings *environment,
                            const char *nvcc)
{
    struct ce_arena *arena = context->arena;
    const char *named = ce_variables_get(environment, "NVCC");
    const char *homes = nvcc_of_home(arena, environment);
    if (named && homes && !ce_equal(homes, nvcc) && !ce_equal(named, nvcc) &&
        ce_equal(ce_nvcc_behind(arena, named), nvcc) &&
        home_has_other_nvcc(arena, environment, nvcc))
        ce_log(context, CE_NOTICE,
               "compiling with %s, which NVCC leads to, and not with %s; "
               "activate that toolkit, or unset NVCC",
               nvcc, homes);
}

/* Makefiles and CMake's FindCUDA take nvcc from these variables. A user's own value stays, while
 * a launcher is left from an outer activation. Makefiles do not quote the value, so for an odd path
 * they get the name, which PATH leads to the launcher. */
static void name_launcher(const struct launcher *launcher, const struct ce_strings *environment,
                          struct ce_strings *settings)
{
    static const struct {
        const char *name;
        bool reaches_shell;
    } variables[] = {{"NVCC", true}, {"CUDA_NVCC_EXECUTABLE", false}};
    struct ce_arena *arena = launcher->arena;
    const char *path = ce_path_join(arena, launcher->root, "bin/nvcc");
    for (size_t i = 0; i < CE_COUNT(variables); i++) {
        const char *old = ce_variables_get(environment, variables[i].name);
        bool is_odd = variables[i].reaches_shell && needs_quotes(arena, path);
        if (!old || !*old || !ce_equal(ce_nvcc_behind(arena, old), old))
            CE_PUSH(arena, settings,
                    ce_format(arena, "%s=%s", variables[i].name, is_odd ? "nvcc" : path));
    }
}

static void add_step_settings(struct ce_arena *arena, struct ce_strings *settings)
{
    const char *own;
    struct ce_error ignored;
    if (!ce_os_own_path(arena, &own, &ignored))
        return;
    CE_PUSH(arena, settings, CE_STEPS_VARIABLE "=" CE_STEPS_ENDING);
    CE_PUSH(arena, settings,
            ce_format(arena, CE_STEPS_PROGRAM_VARIABLE "=%s", ce_os_native_path(arena, own)));
}

static void apply(struct ce_arena *arena, const struct ce_strings *settings,
                  struct ce_strings *environment)
{
    CE_EACH (setting, settings) {
        size_t size = strcspn(*setting, "=");
        ce_variables_set(arena, environment, ce_copy_bytes(arena, *setting, size),
                         *setting + size + 1);
    }
}

void ce_compile_steps_enable(struct ce_arena *arena, struct ce_strings *environment)
{
    struct ce_strings settings = {0};
    add_step_settings(arena, &settings);
    apply(arena, &settings, environment);
}

struct ce_compile_variables ce_compile_cache_variables(const struct ce_context *context,
                                                       const char *remote,
                                                       const struct ce_strings *environment)
{
    struct ce_arena *arena = context->arena;
    struct ce_compile_variables variables = {0};
    struct launcher launcher;
    struct ce_error err;
    CE_PUSH(arena, &variables.settings, CE_COMPILE_CACHE_VARIABLE "=1");
    if (ce_os_traits.windows_names) {
        add_step_settings(arena, &variables.settings);
        ce_results_check(context, remote);
        return variables;
    }
    if (!make_launcher(context, ce_nvcc_on_path(arena, environment), &launcher, &err)) {
        ce_log(context, CE_NOTICE,
               "compiles are not being cached: %s; set CUDAENV_CACHE_DIR to a folder that can be "
               "written",
               err.message);
        return variables;
    }
    add_step_settings(arena, &variables.settings);
    ce_results_check(context, remote);
    variables.path_folder = launcher.nvcc ? ce_path_join(arena, launcher.root, "bin") : NULL;
    CE_PUSH(arena, &variables.settings,
            ce_format(arena, "CMAKE_CUDA_COMPILER_LAUNCHER=%s/" CMAKE_LAUNCHER, launcher.root));
    CE_PUSH(arena, &variables.settings,
            ce_format(arena, "PYTORCH_NVCC=%s compile %s", quote_for_ninja(arena, launcher.own),
                      quote_for_ninja(arena, find_toolkit_nvcc(arena, environment))));
    if (launcher.nvcc && !home_has_other_nvcc(arena, environment, launcher.nvcc))
        name_launcher(&launcher, environment, &variables.settings);
    return variables;
}

void ce_compile_cache_enable(const struct ce_context *context, const char *remote,
                             struct ce_strings *environment)
{
    struct ce_arena *arena = context->arena;
    const struct ce_compile_variables variables =
        ce_compile_cache_variables(context, remote, environment);
    if (variables.path_folder)
        ce_variables_set(arena, environment, "PATH",
                         ce_format(arena, "%s:%s", variables.path_folder,
                                   ce_variables_get(environment, "PATH")));
    apply(arena, &variables.settings, environment);
}
