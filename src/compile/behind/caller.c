#include "caller.h"

#include "compile/host/gnu_options.h"
#include "compile/host/host.h"
#include "compile/nvcc/dry_run.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/caller.h"

#include <stdlib.h>

/* A temporary name reads tmpxft_PROCESS_SERIAL-NUMBER_NAME. */
#define TEMPORARY_PREFIX "tmpxft_"
#define HEX_DIGITS 8
#define START_SIZE (strlen(TEMPORARY_PREFIX) + HEX_DIGITS + 1 + HEX_DIGITS)

static const char *skip_hex(const char *text, const char *separator)
{
    return text && strspn(text, "0123456789abcdef") == HEX_DIGITS
               ? ce_after(text + HEX_DIGITS, separator)
               : NULL;
}

const char *ce_kept_name(const char *word)
{
    const char *at = skip_hex(skip_hex(ce_after(ce_path_name(word), TEMPORARY_PREFIX), "_"), "-");
    return at ? ce_after(at + strspn(at, "0123456789"), "_") : NULL;
}

static void note_temporary_file(struct ce_arena *arena, const char *path, struct ce_caller *caller)
{
    const char *name = ce_path_name(path);
    if (caller->temporary_start || name == path || !ce_kept_name(path))
        return;
    caller->temporary_start = ce_copy_bytes(arena, path, (size_t)(name - path) + START_SIZE);
    caller->process = (uint32_t)strtoul(ce_after(name, TEMPORARY_PREFIX), NULL, 16);
    caller->kept_name = ce_kept_name(path);
}

bool ce_caller_find(struct ce_arena *arena, const char *release, const struct ce_strings *step,
                    struct ce_caller *caller)
{
    static const char *const names[] = {[CE_TOOL_CUDAFE] = "cudafe++",
                                        [CE_TOOL_CICC] = "cicc",
                                        [CE_TOOL_PTXAS] = "ptxas",
                                        [CE_TOOL_FATBINARY] = "fatbinary"};
    *caller = (struct ce_caller){.step = step,
                                 .release = release,
                                 .tool = CE_TOOL_CUDAFE,
                                 .is_first = ce_strings_has(step, CE_GENERATE_MODULE_ID)};
    while (!ce_equal(ce_path_name(step->items[0]), names[caller->tool]))
        if (caller->tool++ == CE_TOOL_FATBINARY)
            return false;
    caller->is_last = caller->tool == CE_TOOL_FATBINARY;
    for (size_t i = 1; i < step->count; i++) {
        const char *word = ce_os_plain_path(arena, step->items[i]);
        caller->is_last |= ce_equal(step->items[i - 1], "-o") && !ce_kept_name(word);
        const char *image = caller->tool == CE_TOOL_FATBINARY ? strstr(word, ",file=") : NULL;
        if (image || *word != '-')
            note_temporary_file(arena, image ? image + strlen(",file=") : word, caller);
    }
    return true;
}

static bool has_stem(struct ce_arena *arena, const char *kept_name, const char *source)
{
    const char *name = ce_path_name(ce_os_plain_path(arena, source)), *dot = strrchr(name, '.');
    return ce_after(kept_name, ce_format(arena, "%.*s.",
                                         (int)(dot ? (size_t)(dot - name) : strlen(name)), name));
}

/* Only the names of a step's files tell which source it is for. */
static bool choose_call(struct ce_arena *arena, const struct ce_caller *caller,
                        const struct ce_nvcc_calls *calls, struct ce_nvcc_call *call,
                        struct ce_error *err)
{
    size_t matches = 0;
    CE_EACH (each, calls)
        if (has_stem(arena, caller->kept_name, each->source) && !matches++)
            *call = *each;
    return matches == 1 || ce_fail(err, CE_UNSUPPORTED, "%s",
                                   matches ? "several sources with one name"
                                           : "a source that nvcc's command line does not show");
}

/* Some options, such as -C, make the preprocessor write text in a form that no key understands. */
static bool check_host_options(struct ce_arena *arena, const char *list, struct ce_error *err)
{
    struct ce_strings words = ce_words(arena, list, ", \t\"'");
    CE_EACH (word, &words)
        if (strchr("-@", **word) && !ce_gnu_is_safe(*word) && !ce_gnu_takes_value(*word))
            return ce_fail(err, CE_UNSUPPORTED, "the host compiler's option %.*s",
                           (int)CE_MIN(strcspn(*word, "=/@"), 40), *word);
    return true;
}

static bool settle_arguments(struct ce_arena *arena, struct ce_nvcc_call *call,
                             struct ce_error *err)
{
    call->source = ce_os_plain_path(arena, call->source);
    call->output = ce_os_plain_path(arena, call->output);
    CE_EACH (argument, &call->arguments) {
        if (argument->role == CE_OPTION_INCLUDE_FOLDERS ||
            argument->role == CE_OPTION_INCLUDE_FILES || argument->role == CE_OPTION_HOST_COMPILER)
            argument->value = ce_os_plain_path(arena, argument->value);
        if (!ce_os_traits.windows_names && ce_equal(argument->name, "-Xcompiler") &&
            !check_host_options(arena, argument->value, err))
            return false;
    }
    return true;
}

bool ce_caller_read(struct ce_caller *caller, struct ce_job *job, struct ce_error *err)
{
    struct ce_arena *arena = job->arena;
    const char *bin = ce_os_plain_path(arena, ce_job_variable(job, "_HERE_"));
    const char *nvcc = *bin ? ce_os_executable(arena, ce_path_join(arena, bin, "nvcc")) : NULL;
    if (!caller->temporary_start)
        return ce_fail(err, CE_UNSUPPORTED, "intermediate files that are kept");
    if (!nvcc || !ce_os_command_of(arena, caller->process, &caller->words, err) ||
        !caller->words.count)
        return ce_fail(err, CE_UNSUPPORTED, "an nvcc whose command line cannot be read");
    caller->words.items[0] = nvcc;
    struct ce_nvcc_calls calls;
    if (!ce_nvcc_calls_parse(arena, &caller->words, &job->environment, job->host->is_safe_flag,
                             &calls, err) ||
        !choose_call(arena, caller, &calls, &job->call, err) ||
        !settle_arguments(arena, &job->call, err) ||
        !ce_os_current_folder(arena, &job->folder, err) ||
        !ce_absolute_path(arena, job->call.output, &job->output, err))
        return false;
    job->roots = ce_roots_of(arena, &job->call, false);
    CE_EACH (root, &job->roots)
        root->movable = false;
    return true;
}
