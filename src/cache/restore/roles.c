#include "roles.h"

#include "cache/tree/glob.h"
#include "cudaenv/base/crypto.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#define MATCHES(globs, name) matches(globs, CE_COUNT(globs), name)
#define HAS_PART(globs, name) has_part(globs, CE_COUNT(globs), name)

static bool matches(const char *const *globs, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (ce_glob_matches(globs[i], name))
            return true;
    return false;
}

/* Whether the file or one of the folders above it matches. */
static bool has_part(const char *const *globs, size_t count, const char *name)
{
    struct ce_arena arena = {0};
    struct ce_strings parts = ce_words(&arena, name, "/");
    bool found = false;
    CE_EACH (part, &parts)
        found = found || matches(globs, count, *part);
    ce_arena_free(&arena);
    return found;
}

/* Of Meson's private files, cmd_line.txt has the options that the others follow from. */
static bool is_tool_log(const char *name)
{
    static const char *const logs[] = {"CMakeConfigureLog.yaml",
                                       "CMakeDetermineCompilerABI_*",
                                       "CompilerId*",
                                       "CMakeScratch",
                                       "CMakeTmp",
                                       ".cmake",
                                       "meson-logs",
                                       "meson-info",
                                       "meson-private",
                                       "config.log",
                                       "autom4te.cache",
                                       "__pycache__"};
    return HAS_PART(logs, name) && !ce_ends_with(name, "meson-private/cmd_line.txt");
}

/* The clones of FetchContent differ in their .git, and their files tell whether that matters. */
bool ce_is_log(const char *name)
{
    static const char *const logs[] = {"*.log", "*-log.txt"};
    static const char *const folders[] = {".git"};
    return MATCHES(logs, ce_path_name(name)) || HAS_PART(folders, name) || is_tool_log(name);
}

bool ce_is_tool_record(const char *name)
{
    static const char *const records[] = {"CMakeFiles", ".deps", ".ninja_log", ".ninja_deps"};
    static const char *const files[] = {"*.o", "*.obj", "*.o.d"};
    return MATCHES(files, ce_path_name(name)) || HAS_PART(records, name) || is_tool_log(name);
}

bool ce_is_configuration(const char *name)
{
    return ce_equal(ce_path_name(name), "CMakeCache.txt") ||
           ce_equal(ce_path_name(name), "config.status") ||
           ce_ends_with(name, "meson-private/cmd_line.txt");
}

/* The modules of a Python package and its tests are a project's product, and not its build. */
static bool is_script(struct ce_arena *arena, const struct ce_sources *sources,
                      const struct ce_strings *words, const char *path)
{
    static const char *const tracked[] = {"CMakeLists.txt", "meson.build", "*.ninja"};
    static const char *const scripts[] = {
        "[Mm]akefile*",   "GNUmakefile", "*.mk",      "*.mak",
        "*.make",         "[Mm]ake.*",   "*.sh",      "*.bash",
        "*.zsh",          "*.bat",       "*.cmd",     "*.ps1",
        "*.pl",           "*.env",       "configure", "CMake*Presets.json",
        "pyproject.toml", "setup.cfg",   "setup.py",  "build*.py"};
    const char *name = ce_path_name(path);
    if (MATCHES(tracked, name))
        return false;
    if (MATCHES(scripts, name) || ce_strings_has(words, name))
        return true;
    return ce_ends_with(name, ".py") && !ce_after(name, "test_") &&
           !ce_sources_find(sources,
                            ce_path_join(arena, ce_path_parent(arena, path), "__init__.py"));
}

uint64_t ce_scripts_digest(struct ce_arena *arena, const struct ce_sources *sources,
                           const struct ce_strings *command)
{
    struct ce_strings words = ce_words(arena, ce_join(arena, command, " "), " \t\n/\\;&|()<>=@'\"");
    uint64_t sum = 0;
    CE_EACH (source, sources) {
        if (!is_script(arena, sources, &words, source->path))
            continue;
        struct ce_digest digest = ce_sha256_of(source->path, strlen(source->path));
        uint64_t factor;
        memcpy(&factor, digest.bytes, sizeof factor);
        sum += (factor | 1) * source->content;
    }
    return sum;
}
