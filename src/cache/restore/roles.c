#include "roles.h"

#include "cache/tree/glob.h"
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
