#include "options.h"

#include "cudaenv/core/text.h"

static const struct ce_nvcc_option nvcc_options[] = {
    {"-c", "--compile", false, CE_OPTION_PHASE},
    {"-dc", "--device-c", false, CE_OPTION_PHASE},
    {"-dw", "--device-w", false, CE_OPTION_PHASE},
    {"-ptx", "--ptx", false, CE_OPTION_PHASE},
    {"-cubin", "--cubin", false, CE_OPTION_PHASE},
    {"-fatbin", "--fatbin", false, CE_OPTION_PHASE},
    {"-ltoir", "--ltoir", false, CE_OPTION_PHASE},
    {"-optix-ir", "--optix-ir", false, CE_OPTION_PHASE},
    {"-o", "--output-file", true, CE_OPTION_OUTPUT},
    {"-odir", "--output-directory", true, CE_OPTION_OUTPUT_FOLDER},
    {"-x", "--x", true, CE_OPTION_LANGUAGE},
    {"-I", "--include-path", true, CE_OPTION_INCLUDE_FOLDERS},
    {"-isystem", "--system-include", true, CE_OPTION_INCLUDE_FOLDERS},
    {"-include", "--pre-include", true, CE_OPTION_INCLUDE_FILES},
    {"-ccbin", "--compiler-bindir", true, CE_OPTION_HOST_COMPILER},
    {"-Xptxas", "--ptxas-options", true, CE_OPTION_FOR_TOOL},
    {"-Xcudafe", "--cudafe-options", true, CE_OPTION_FOR_TOOL},
    {"-Xcicc", "--cicc-options", true, CE_OPTION_FOR_TOOL},
    {"-Xfatbin", "--fatbin-options", true, CE_OPTION_FOR_TOOL},
    {"-t", "--threads", true, CE_OPTION_THREADS},
    {"-optf", "--options-file", true, CE_OPTION_OPTIONS_FILE},
    {"-MD", "--generate-dependencies-with-compile", false, CE_OPTION_DEPENDENCIES},
    {"-MMD", "--generate-nonsystem-dependencies-with-compile", false, CE_OPTION_DEPENDENCIES},
    {"-MF", "--dependency-output", true, CE_OPTION_DEPENDENCY_FILE},
    {"-MT", "--dependency-target-name", true, CE_OPTION_DEPENDENCY_TARGET},
    {"-MP", "--generate-dependency-targets", false, CE_OPTION_PHONY_TARGETS},
    {"-D", "--define-macro", true, CE_OPTION_PLAIN},
    {"-U", "--undefine-macro", true, CE_OPTION_PLAIN},
    {"-O", "--optimize", true, CE_OPTION_PLAIN},
    {"-m", "--machine", true, CE_OPTION_PLAIN},
    {"-l", "--library", true, CE_OPTION_PLAIN},
    {"-L", "--library-path", true, CE_OPTION_PLAIN},
    {"-Xcompiler", "--compiler-options", true, CE_OPTION_PLAIN},
    {"-Xlinker", "--linker-options", true, CE_OPTION_PLAIN},
    {"-Xnvlink", "--nvlink-options", true, CE_OPTION_PLAIN},
    {"-arch", "--gpu-architecture", true, CE_OPTION_PLAIN},
    {"-code", "--gpu-code", true, CE_OPTION_PLAIN},
    {"-gencode", "--generate-code", true, CE_OPTION_PLAIN},
    {"-rdc", "--relocatable-device-code", true, CE_OPTION_PLAIN},
    {"-e", "--entries", true, CE_OPTION_PLAIN},
    {"-std", "--std", true, CE_OPTION_PLAIN},
    {"-cudart", "--cudart", true, CE_OPTION_PLAIN},
    {"-cudadevrt", "--cudadevrt", true, CE_OPTION_PLAIN},
    {"-dopt", "--dopt", true, CE_OPTION_PLAIN},
    {"-Ofc", "--Ofast-compile", true, CE_OPTION_PLAIN},
    {"-opt-info", "--optimization-info", true, CE_OPTION_PLAIN},
    {"-ftemplate-backtrace-limit", "--ftemplate-backtrace-limit", true, CE_OPTION_PLAIN},
    {"-ftemplate-depth", "--ftemplate-depth", true, CE_OPTION_PLAIN},
    {"-static-global-template-stub", "--static-global-template-stub", true, CE_OPTION_PLAIN},
    {"-device-entity-has-hidden-visibility", "--device-entity-has-hidden-visibility", true,
     CE_OPTION_PLAIN},
    {"-split-compile", "--split-compile", true, CE_OPTION_PLAIN},
    {"-split-compile-extended", "--split-compile-extended", true, CE_OPTION_PLAIN},
    {"-maxrregcount", "--maxrregcount", true, CE_OPTION_PLAIN},
    {"-ftz", "--ftz", true, CE_OPTION_PLAIN},
    {"-prec-div", "--prec-div", true, CE_OPTION_PLAIN},
    {"-prec-sqrt", "--prec-sqrt", true, CE_OPTION_PLAIN},
    {"-fmad", "--fmad", true, CE_OPTION_PLAIN},
    {"-default-stream", "--default-stream", true, CE_OPTION_PLAIN},
    {"-Werror", "--Werror", true, CE_OPTION_PLAIN},
    {"-diag-error", "--diag-error", true, CE_OPTION_PLAIN},
    {"-diag-suppress", "--diag-suppress", true, CE_OPTION_PLAIN},
    {"-diag-warn", "--diag-warn", true, CE_OPTION_PLAIN},
    {"-brief-diag", "--brief-diagnostics", true, CE_OPTION_PLAIN},
    {"-jtd", "--jump-table-density", true, CE_OPTION_PLAIN},
    {"-device-stack-protector", "--device-stack-protector", true, CE_OPTION_PLAIN},
    {"-compress-mode", "--compress-mode", true, CE_OPTION_PLAIN},
    {"-frandom-seed", "--frandom-seed", true, CE_OPTION_PLAIN},
    {"-target-dir", "--target-directory", true, CE_OPTION_PLAIN},
    {"-stdlib", "--stdlib", true, CE_OPTION_PLAIN},
    {"-fmax-errors", "--fmax-errors", true, CE_OPTION_PLAIN},
    {"-sanitize", "--sanitize", true, CE_OPTION_PLAIN},
    {"-fdevice-sanitize", "--fdevice-sanitize", true, CE_OPTION_PLAIN},
    {"-Xarchive", "--archive-options", true, CE_OPTION_PLAIN},
    {"-Xnvprune", "--nvprune-options", true, CE_OPTION_PLAIN},
    {"-Xtileiras", "--tileiras-options", true, CE_OPTION_PLAIN},
    {"-arbin", "--archiver-binary", true, CE_OPTION_PLAIN},
    {"-hls", "--host-linker-script", true, CE_OPTION_PLAIN},
    {"-run-args", "--run-args", true, CE_OPTION_PLAIN},
    {"-g", "--debug", false, CE_OPTION_PLAIN},
    {"-G", "--device-debug", false, CE_OPTION_PLAIN},
    {"-lineinfo", "--generate-line-info", false, CE_OPTION_PLAIN},
    {"-w", "--disable-warnings", false, CE_OPTION_PLAIN},
    {"-dlto", "--dlink-time-opt", false, CE_OPTION_PLAIN},
    {"-noeh", "--no-exceptions", false, CE_OPTION_PLAIN},
    {"-shared", "--shared", false, CE_OPTION_PLAIN},
    {"-allow-unsupported-compiler", "--allow-unsupported-compiler", false, CE_OPTION_PLAIN},
    {"-nohdinitlist", "--no-host-device-initializer-list", false, CE_OPTION_PLAIN},
    {"-nohdmoveforward", "--no-host-device-move-forward", false, CE_OPTION_PLAIN},
    {"-expt-relaxed-constexpr", "--expt-relaxed-constexpr", false, CE_OPTION_PLAIN},
    {"-extended-lambda", "--extended-lambda", false, CE_OPTION_PLAIN},
    {"-expt-extended-lambda", "--expt-extended-lambda", false, CE_OPTION_PLAIN},
    {"-forward-unknown-to-host-compiler", "--forward-unknown-to-host-compiler", false,
     CE_OPTION_PLAIN},
    {"-forward-unknown-to-host-linker", "--forward-unknown-to-host-linker", false, CE_OPTION_PLAIN},
    {"-forward-unknown-opts", "--forward-unknown-opts", false, CE_OPTION_PLAIN},
    {"-use_fast_math", "--use_fast_math", false, CE_OPTION_PLAIN},
    {"-extra-device-vectorization", "--extra-device-vectorization", false, CE_OPTION_PLAIN},
    {"-keep-device-functions", "--keep-device-functions", false, CE_OPTION_PLAIN},
    {"-restrict", "--restrict", false, CE_OPTION_PLAIN},
    {"-Wreorder", "--Wreorder", false, CE_OPTION_PLAIN},
    {"-Wdefault-stream-launch", "--Wdefault-stream-launch", false, CE_OPTION_PLAIN},
    {"-Wmissing-launch-bounds", "--Wmissing-launch-bounds", false, CE_OPTION_PLAIN},
    {"-Wext-lambda-captures-this", "--Wext-lambda-captures-this", false, CE_OPTION_PLAIN},
    {"-Wno-deprecated-declarations", "--Wno-deprecated-declarations", false, CE_OPTION_PLAIN},
    {"-Wno-deprecated-gpu-targets", "--Wno-deprecated-gpu-targets", false, CE_OPTION_PLAIN},
    {"-res-usage", "--resource-usage", false, CE_OPTION_PLAIN},
    {"-ewp", "--extensible-whole-program", false, CE_OPTION_PLAIN},
    {"-no-compress", "--no-compress", false, CE_OPTION_PLAIN},
    {"-err-no", "--display-error-number", false, CE_OPTION_PLAIN},
    {"-no-err-no", "--no-display-error-number", false, CE_OPTION_PLAIN},
    {"-reloc-ptx", "--relocatable-ptx", false, CE_OPTION_PLAIN},
    {"-jobserver", "--jobserver", false, CE_OPTION_PLAIN},
    {"-lto", "--lto", false, CE_OPTION_PLAIN},
    {"-gen-opt-lto", "--gen-opt-lto", false, CE_OPTION_PLAIN},
    {"-r", "--relocatable-link", false, CE_OPTION_PLAIN},
    {"-r", "--host-relocatable-link", false, CE_OPTION_PLAIN},
    {"-m64", "--m64", false, CE_OPTION_PLAIN},
    {"-pg", "--profile", false, CE_OPTION_PLAIN},
    {"-Wconversion", "--Wconversion", false, CE_OPTION_PLAIN},
    {"-concat", "--concat", false, CE_OPTION_PLAIN},
    {"-simt-only", "--simt-only", false, CE_OPTION_PLAIN},
    {"-utf-8", "--utf-8", false, CE_OPTION_PLAIN},
    {"-v2", "--verbose2", false, CE_OPTION_PLAIN},
    {"-astoolspatch", "--compile-as-tools-patch", false, CE_OPTION_PLAIN},
    {"-safety-compat", "--safety-compatibility", false, CE_OPTION_PLAIN},
    {"-skip-ptx-semantics-check", "--skip-ptx-semantics-check", false, CE_OPTION_PLAIN},
    {"-no-align-double", "--no-align-double", false, CE_OPTION_PLAIN},
    {"-nodlink", "--no-device-link", false, CE_OPTION_PLAIN},
    {"-prune", "--prune", false, CE_OPTION_PLAIN},
    {"-aug-hls", "--augment-host-linker-script", false, CE_OPTION_PLAIN},
    {"-use-local-env", "--use-local-env", false, CE_OPTION_PLAIN},
    {"-force-cl-env-setup", "--force-cl-env-setup", false, CE_OPTION_PLAIN},
};

/* nvcc lets a value follow a one-letter option directly. The letters that also begin other options
 * are accepted in that form only before a digit, so that -time is not taken for -t. */
static bool has_joined_value(const char *word)
{
    bool digit_follows = word[2] >= '0' && word[2] <= '9';
    return strchr("IDUL", word[1]) || (strchr("Omt", word[1]) && digit_follows) ||
           (word[1] == 'l' && !CE_HAS_PREFIX(word, "-lib", "-link", "-ldir", "-lto"));
}

const struct ce_nvcc_option *ce_nvcc_option_find(const char *word, const char **value)
{
    const struct ce_nvcc_option *joined = NULL;
    for (const struct ce_nvcc_option *each = nvcc_options;
         each < nvcc_options + CE_COUNT(nvcc_options); each++) {
        const char *rest = ce_after(word, word[1] == '-' ? each->long_name : each->name);
        if (rest && (!*rest || (*rest == '=' && each->takes_value))) {
            *value = *rest ? rest + 1 : NULL;
            return each;
        }
        if (rest == word + 2 && each->takes_value && has_joined_value(word))
            joined = each;
    }
    *value = joined ? word + 2 : NULL;
    return joined;
}

/* These options of ptxas, cicc, cudafe++ and fatbinary set how code is made or what is reported.
 * They are listed without their dashes, and a word may go on after one of the prefixes. */
bool ce_tool_option_is_safe(const char *word)
{
    if (strchr(word, '/'))
        return false;
    if (word[0] != '-')
        return true;
    const char *name = word + strspn(word, "-");
    return CE_IS_ONE_OF(name, "v", "v2", "w", "e", "g", "lineinfo", "ewp", "concat", "no-asm",
                        "jobserver", "no-bb-merge", "ret-end", "opt-fp-atomics", "device-debug",
                        "generate-line-info", "extensible-whole-program", "dont-merge-basicblocks",
                        "return-at-end", "optimize-float-atomics", "preserve-relocs",
                        "sp-bounds-check", "override-directive-values",
                        "legacy-bar-warp-wide-behavior", "make-errors-visible-at-exit") ||
           CE_HAS_PREFIX(name, "O", "allow-expensive-optimizations", "compress", "def-",
                         "device-function-maxrregcount", "device-stack-protector", "disable-",
                         "dlcm", "dscm", "e=", "enable-func-clone-sc", "entry", "flcm", "fmad",
                         "force-", "fscm", "func-maxrregcount", "g-tensor-", "g-tmem-", "gno-",
                         "maxntid", "maxrregcount", "minnctapersm", "no-compress", "opt-level",
                         "pic", "position-independent-code", "regUsageLevel",
                         "register-usage-level", "sanitize", "split-compile", "uumn") ||
           CE_HAS_PREFIX(name, "Werror", "brief_diagnostics", "diag_", "diag-",
                         "display_error_number", "error_limit", "no_display_error_number",
                         "no_warnings", "no_wrap_diagnostics", "pending_instantiations",
                         "promote_warnings", "remarks", "suppress-", "verbose", "warn");
}
