#include "gnu_options.h"

#include "compile/call/options.h"
#include "cudaenv/core/text.h"

/* There are too many of these to list. Nearly all that touch a file say so in their names, or have
 * a path for a value. */
static bool is_safe_f_option(const char *name)
{
    if (CE_HAS_PREFIX(name, "file-prefix-map=", "macro-prefix-map=", "debug-prefix-map=",
                      "coverage-prefix-map=", "profile-prefix-map=", "debug-compilation-dir=",
                      "file-compilation-dir=", "no-profile", "random-seed=", "use-ld=") ||
        CE_IS_ONE_OF(name, "input-charset=UTF-8", "input-charset=utf-8"))
        return true;
    return !strchr(name, '/') && !strstr(name, "list=") && !strstr(name, "file") &&
           !CE_HAS_PREFIX(name, "branch-probabilities", "callgraph", "compare-debug", "coverage",
                          "debug-cpp", "deps", "device-", "diagnostics-add-output",
                          "diagnostics-format", "diagnostics-set-output", "directives-only", "dump",
                          "embed", "input-charset", "lto-incremental", "lto-report", "mem-report",
                          "module", "opt-info", "optimization-record", "pass-plugin", "pch",
                          "plugin", "preprocessed", "proc-stat", "record-", "save-", "stack-usage",
                          "syntax-only", "test-coverage", "thin", "time-", "use-line-directives",
                          "xray");
}

static bool is_safe_for_preprocessor(const char *option)
{
    return CE_HAS_PREFIX(option, "-D", "-U") && option[2] && option[2] != ',';
}

static bool is_safe_for_assembler(const char *option)
{
    return CE_HAS_PREFIX(option, "-m", "--noexecstack", "--execstack", "--compress-debug-sections",
                         "--nocompress-debug-sections", "--fatal-warnings", "--gsframe",
                         "--generate-missing-build-notes", "--no-warn");
}

/* `list` is an option such as -Wp,A,B. */
static bool each_is_safe(const char *list, bool (*is_safe)(const char *option))
{
    for (const char *comma = list; (comma = strchr(comma, ',')); comma++)
        if (!is_safe(comma + 1))
            return false;
    return true;
}

/* Builds often give a compile the flags of their link, which it ignores. */
static bool is_for_linker(const char *word)
{
    return CE_IS_ONE_OF(word, "-s", "-pie", "-no-pie", "-nostdlib", "-nostdlib++", "-nodefaultlibs",
                        "-nostartfiles") ||
           CE_HAS_PREFIX(word, "-L", "-l", "-rdynamic", "-shared", "-static",
                         "--ld-path=", "-rtlib=", "--rtlib=", "-unwindlib=", "--unwindlib=");
}

bool ce_gnu_is_safe(const char *word)
{
    if (ce_after(word, "-f"))
        return is_safe_f_option(word + 2);
    if (ce_after(word, "-Wp,"))
        return each_is_safe(word, is_safe_for_preprocessor);
    if (ce_after(word, "-Wa,"))
        return each_is_safe(word, is_safe_for_assembler);
    /* nvcc asks this of the options that it does not list, so some of its own are here. */
    if (CE_HAS_PREFIX(word, "-gsplit-dwarf", "-gembed", "-gen", "-mllvm", "-I-", "-ldir") ||
        CE_IS_ONE_OF(word, "-lib", "-link"))
        return false;
    return is_for_linker(word) ||
           CE_IS_ONE_OF(word, "-w", "-p", "-pg", "-no-canonical-prefixes", "-Qunused-arguments") ||
           CE_HAS_PREFIX(
               word, "-D", "-U", "-I", "-O", "-W", "-g", "-m",
               "-std=", "--std=", "-stdlib=", "-pthread", "-pipe", "-pedantic", "--pedantic",
               "-isystem", "-iquote", "-idirafter", "-isysroot", "--sysroot",
               "--target=", "--param=", "--gcc-toolchain=", "--gcc-install-dir=", "-nostdinc");
}

bool ce_gnu_takes_value(const char *word)
{
    return CE_IS_ONE_OF(word, "-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-isysroot",
                        "--sysroot", "-include", "--param", "-target", "-L", "-l", "-Xlinker",
                        "-z");
}

bool ce_gnu_is_safe_flag(const char *word)
{
    return ce_gnu_is_safe(word) && !ce_gnu_takes_value(word);
}

bool ce_gnu_records_positions(const char *word)
{
    return !ce_equal(word, "-g0") && CE_HAS_PREFIX(word, "-g", "-fsanitize", "-fcontract", "-flto");
}

struct ce_strings ce_gnu_preprocessor_options(struct ce_arena *arena, const char *word)
{
    const char *list = ce_after(word, "-Wp,");
    return ce_words(arena, list ? list : word, list ? "," : "");
}
