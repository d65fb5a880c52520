#include "cudaenv/doctor/compile_cache.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/cache/cache.h"
#include "cudaenv/compile/launcher.h"
#include "cudaenv/core/text.h"

#define CHECK "compile-cache"
#define HINT_TO_ACTIVATE "run: eval \"$(cudaenv env --compile-cache)\""
#define CMAKE_CACHE_LIMIT (16 * CE_MIB)

struct examination {
    struct ce_arena *arena;
    struct ce_strings environment;
    struct ce_findings *findings;
};

static void add_finding(const struct examination *exam, enum ce_health health, const char *message,
                        const char *hint)
{
    CE_PUSH(exam->arena, exam->findings, (struct ce_finding){CHECK, health, message, hint});
}

static void warn(const struct examination *exam, const char *message, const char *hint)
{
    add_finding(exam, CE_HEALTH_WARNING, message, hint);
}

static const char *variable(const struct examination *exam, const char *name)
{
    const char *value = ce_variables_get(&exam->environment, name);
    return value ? value : "";
}

/* The ways from a build to nvcc. */

static const char *real_name(struct ce_arena *arena, const char *program)
{
    return ce_path_name(ce_resolve_path(arena, program));
}

/* Says whether the program is cudaenv or one of its launchers. */
static bool is_ours(struct ce_arena *arena, const char *program)
{
    return ce_after(real_name(arena, program), "cudaenv") ||
           !ce_equal(ce_nvcc_behind(arena, program), program);
}

/* Returns the first nvcc on PATH but for ccache, which hands its misses to the next, or NULL. */
static const char *first_nvcc(const struct examination *exam)
{
    struct ce_arena *arena = exam->arena;
    struct ce_strings folders = ce_variables_path(arena, &exam->environment);
    CE_EACH (folder, &folders) {
        const char *nvcc = ce_os_executable(arena, ce_path_join(arena, *folder, "nvcc"));
        if (nvcc && !ce_after(real_name(arena, nvcc), "ccache"))
            return nvcc;
    }
    return NULL;
}

static bool has_launcher_on_path(const struct examination *exam)
{
    struct ce_strings folders = ce_variables_path(exam->arena, &exam->environment);
    CE_EACH (folder, &folders) {
        const char *nvcc =
            ce_os_executable(exam->arena, ce_path_join(exam->arena, *folder, "nvcc"));
        if (nvcc && is_ours(exam->arena, nvcc))
            return true;
    }
    return false;
}

/* Says whether a program, or a command in a shell's or CMake's words, leads to the cache. sccache
 * runs nvcc's steps itself, unless CMake's launcher follows it. */
static bool reaches_cache(const struct examination *exam, const char *command)
{
    struct ce_arena *arena = exam->arena;
    struct ce_strings words = ce_words(arena, command, " ;'");
    bool follows_sccache = false;
    CE_EACH (word, &words) {
        if (ce_equal(ce_path_name(*word), "cudaenv-nvcc") ||
            (word > words.items && ce_equal(*word, "compile") &&
             ce_after(ce_path_name(word[-1]), "cudaenv")))
            return true;
        follows_sccache |= ce_equal(ce_path_name(*word), "sccache");
        const char *nvcc = ce_equal(*word, "nvcc") ? first_nvcc(exam) : *word;
        if (!follows_sccache && nvcc && strchr(nvcc, '/') && is_ours(arena, nvcc))
            return true;
    }
    return strchr(command, '/') && is_ours(arena, command);
}

static void check_path(const struct examination *exam)
{
    const char *nvcc = first_nvcc(exam);
    if (!nvcc || is_ours(exam->arena, nvcc))
        return;
    bool is_sccache = ce_after(real_name(exam->arena, nvcc), "sccache");
    warn(exam,
         ce_format(exam->arena, "%s%s comes before the launcher on PATH", nvcc,
                   is_sccache ? ", which is sccache," : ""),
         HINT_TO_ACTIVATE);
}

static void check_variables(const struct examination *exam)
{
    static const struct {
        const char *name, *readers;
    } variables[] = {
        {"CMAKE_CUDA_COMPILER_LAUNCHER", "CMake"},
        {"PYTORCH_NVCC", "PyTorch"},
        {"NVCC", "a makefile that reads it"},
        {"CUDA_NVCC_EXECUTABLE", "CMake's FindCUDA"},
    };
    for (size_t i = 0; i < CE_COUNT(variables); i++) {
        const char *name = variables[i].name, *value = variable(exam, name);
        if (!reaches_cache(exam, value))
            warn(exam,
                 ce_format(exam->arena, "%s is %s, so %s goes round the launcher", name,
                           *value ? value : "not set", variables[i].readers),
                 *value ? ce_format(exam->arena, "run: unset %s; %s", name,
                                    ce_after(HINT_TO_ACTIVATE, "run: "))
                        : HINT_TO_ACTIVATE);
    }
}

/* The builds that are at hand. */

/* Returns the value in a line NAME:TYPE=VALUE, or "". */
static const char *cmake_value(const struct ce_strings *lines, const char *name)
{
    CE_EACH (line, lines) {
        const char *rest = ce_after(*line, name);
        if (rest && *rest == ':' && strchr(rest, '='))
            return strchr(rest, '=') + 1;
    }
    return "";
}

/* A project that uses the CUDA language may call FindCUDA too, but only to find libraries. */
static void check_cmake_folder(const struct examination *exam, const char *folder)
{
    struct ce_arena *arena = exam->arena;
    const char *path = ce_path_join(arena, folder, "CMakeCache.txt"), *text;
    struct ce_error ignored;
    if (ce_type_of(path) != CE_REGULAR ||
        !ce_read_text(arena, path, CMAKE_CACHE_LIMIT, &text, &ignored))
        return;
    const struct ce_strings lines = ce_words(arena, text, "\r\n");
    const char *compiler = cmake_value(&lines, "CMAKE_CUDA_COMPILER");
    const char *launcher = cmake_value(&lines, "CMAKE_CUDA_COMPILER_LAUNCHER");
    const char *name = *compiler ? "CMAKE_CUDA_COMPILER_LAUNCHER" : "CUDA_NVCC_EXECUTABLE";
    const char *command = *compiler && *launcher ? ce_format(arena, "%s;%s", launcher, compiler)
                          : *compiler            ? compiler
                                                 : cmake_value(&lines, name);
    if (*command && !ce_ends_with(command, "NOTFOUND") && !reaches_cache(exam, command))
        warn(exam,
             ce_format(arena, "the CMake folder %s runs %s, without the launcher", folder,
                       ce_replace(arena, command, ";", " ")),
             ce_format(arena, "configure it again with -D%s=\"$%s\"", name, name));
}

/* Builds are most often in a folder such as build, or one level below that. */
static void check_cmake_folders(const struct examination *exam, const char *folder, unsigned depth)
{
    struct ce_strings names;
    struct ce_error ignored;
    check_cmake_folder(exam, folder);
    if (!depth || !ce_list_folder(exam->arena, folder, &names, &ignored))
        return;
    CE_EACH (name, &names) {
        bool holds_builds = strstr(*name, "build") || ce_equal(*name, "out");
        check_cmake_folders(exam,
                            ce_path_clean(exam->arena, ce_path_join(exam->arena, folder, *name)),
                            holds_builds ? depth - 1 : 0);
    }
}

static void check_sccache(const struct examination *exam)
{
    if (ce_type_of("meson.build") == CE_REGULAR &&
        ce_find_program(exam->arena, &exam->environment, "sccache"))
        warn(exam, "Meson may put sccache before nvcc, and sccache runs nvcc's steps itself",
             "take sccache off PATH for 'meson setup'");
    if (ce_type_of("Cargo.toml") == CE_REGULAR &&
        ce_equal(ce_path_name(variable(exam, "RUSTC_WRAPPER")), "sccache"))
        warn(exam, "cargo's cc may put RUSTC_WRAPPER before nvcc, and sccache runs nvcc's steps",
             "run: unset RUSTC_WRAPPER");
}

static bool has_pytorch(const struct examination *exam)
{
    struct ce_arena *arena = exam->arena;
    const char *prefix = variable(exam, "VIRTUAL_ENV");
    struct ce_strings names;
    struct ce_error ignored;
    prefix = *prefix ? prefix : variable(exam, "CONDA_PREFIX");
    if (!*prefix || !ce_list_folder(arena, ce_path_join(arena, prefix, "lib"), &names, &ignored))
        return false;
    CE_EACH (name, &names)
        if (ce_after(*name, "python") &&
            ce_type_of(ce_format(arena, "%s/lib/%s/site-packages/torch", prefix, *name)) ==
                CE_FOLDER)
            return true;
    return false;
}

/* Says whether a build that calls the toolkit's own nvcc reaches the cache from behind. */
static bool check_stand_ins(const struct examination *exam)
{
    struct ce_arena *arena = exam->arena;
    const char *root = variable(exam, "CUDA_HOME"), *profile;
    struct ce_error ignored;
    root = ce_os_plain_path(arena, *root ? root : variable(exam, "CUDA_PATH"));
    if (!*root || !ce_os_executable(arena, ce_path_join(arena, root, "bin/cudafe++")))
        return false;
    if (!ce_read_text(arena, ce_path_join(arena, root, "bin/nvcc.profile"), CE_MIB, &profile,
                      &ignored) ||
        !strstr(profile, CE_STEPS_VARIABLE))
        warn(exam,
             ce_format(arena, "%s has no stand-ins, so a build that calls its nvcc%s is not cached",
                       root, ce_os_traits.windows_names ? "" : " by its path"),
             ce_type_of(ce_path_join(arena, root, CE_STEPS_FOLDER)) == CE_FOLDER
                 ? "its nvcc.profile is edited; run 'cudaenv verify --repair', and edit it again"
                 : "use a toolkit that cudaenv has installed, and that its owner has activated "
                   "once with --compile-cache");
    else if (!*variable(exam, CE_STEPS_VARIABLE) ||
             !ce_os_executable(arena,
                               ce_os_plain_path(arena, variable(exam, CE_STEPS_PROGRAM_VARIABLE))))
        warn(exam, "nvcc's stand-ins do not lead to cudaenv",
             "activate the toolkit again, with --compile-cache");
    else
        return true;
    return false;
}

static void check_pytorch(const struct examination *exam)
{
    if (has_pytorch(exam) && !ce_find_program(exam->arena, &exam->environment, "ninja"))
        warn(exam, "there is no ninja, and without it PyTorch builds go round the cache",
             "run: pip install ninja");
}

/* What keeps a compile that has reached the cache from using it. */

static void check_settings(const struct examination *exam, const char *remote)
{
    struct ce_error err;
    if (!ce_compile_check_environment(exam->arena, &exam->environment, &err))
        warn(exam, ce_format(exam->arena, "every compile runs as plain nvcc, for %s", err.message),
             "take that out of the environment");
    if (!remote && ce_equal(variable(exam, "CUDAENV_COMPILE_READ_ONLY"), "1"))
        warn(exam, "CUDAENV_COMPILE_READ_ONLY is 1 and no remote is set, so nothing is kept",
             "run: unset CUDAENV_COMPILE_READ_ONLY");
    if (ce_equal(variable(exam, "CUDAENV_COMPILE_VERIFY"), "1"))
        warn(exam, "CUDAENV_COMPILE_VERIFY is 1, so every hit is compiled again",
             "run: unset CUDAENV_COMPILE_VERIFY");
}

/* A folder that does not exist yet is judged by the nearest that does. */
static bool check_writable(struct ce_arena *arena, const char *folder, struct ce_error *err)
{
    while (ce_type_of(folder) == CE_ABSENT && !ce_equal(folder, ce_path_parent(arena, folder)))
        folder = ce_path_parent(arena, folder);
    return (ce_type_of(folder) == CE_FOLDER && ce_os_can_write(folder)) ||
           ce_fail(err, CE_DENIED, "cannot write to %s", folder);
}

static void examine_cache_that_is_on(const struct examination *exam,
                                     const struct ce_context *context, const char *remote)
{
    const char *folder;
    struct ce_error err;
    if (ce_cache_folder(context, &folder, &err) && check_writable(exam->arena, folder, &err))
        add_finding(exam, CE_HEALTH_OK,
                    ce_format(exam->arena, "it is on, and keeps its results in %s", folder), NULL);
    else
        warn(exam, ce_format(exam->arena, "it is on, but keeps nothing here: %s", err.message),
             "set CUDAENV_CACHE_DIR to a folder that can be written");
    check_settings(exam, remote);
    bool is_reached_from_behind = check_stand_ins(exam);
    if (ce_os_traits.windows_names)
        return;
    if (has_launcher_on_path(exam)) {
        check_path(exam);
        check_variables(exam);
    } else {
        warn(exam, "no launcher is on PATH, so a build needs 'cudaenv exec' to reach it",
             HINT_TO_ACTIVATE);
    }
    check_cmake_folders(exam, ".", 2);
    check_sccache(exam);
    if (!is_reached_from_behind)
        check_pytorch(exam);
}

void ce_examine_compile_cache(const struct ce_context *context, const char *remote,
                              struct ce_findings *findings)
{
    const struct examination exam = {context->arena, ce_os_environment(context->arena), findings};
    const char *setting = variable(&exam, CE_COMPILE_CACHE_VARIABLE);
    bool is_on = has_launcher_on_path(&exam);
    struct ce_error err;
    if (!ce_compile_cache_setting(&is_on, &err))
        add_finding(&exam, CE_HEALTH_FAILED, ce_copy(exam.arena, err.message),
                    ce_copy(exam.arena, err.hint));
    else if (is_on)
        examine_cache_that_is_on(&exam, context, remote);
    else if (*setting)
        add_finding(
            &exam, CE_HEALTH_SKIPPED,
            ce_format(exam.arena, "it is off, since " CE_COMPILE_CACHE_VARIABLE " is %s", setting),
            NULL);
    else
        add_finding(&exam, CE_HEALTH_SKIPPED, "it is off; 'env --compile-cache' turns it on", NULL);
}
