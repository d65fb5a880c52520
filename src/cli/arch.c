#include "toolkits.h"

#include "cudaenv/os.h"
#include "cudaenv/targets.h"
#include "cudaenv/text.h"

/* An installed toolkit comes before a release that could be. */
static bool find_release(struct call *call, struct ce_version *release, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(call->arena);
    struct ce_versions known = ce_source_nvidia.releases(call->arena, ce_platform_native());
    struct ce_choice choice;
    if (!ce_choose(&call->context, call_first_argument(call), &environment, &choice, err))
        return false;
    if (ce_toolkit_match(&call->context, ce_platform_native(), choice.version, release, err) ||
        ce_versions_newest(&known, choice.version, release))
        return true;
    ce_error_set(err, CE_FAILED, "there is no CUDA %s that cudaenv knows",
                 ce_version_show(choice.version).text);
    return ce_hint(err, "did you mean %s?",
                   ce_versions_nearest(call->arena, &known, choice.version));
}

static bool choose(struct call *call, struct ce_version release, struct ce_targets *targets,
                   struct ce_error *err)
{
    struct ce_strings values = call_values(call, "only"),
                      wanted = ce_words(call->arena, ce_join(call->arena, &values, ","), ",; ");
    struct ce_gpus gpus =
        call_has(call, "native") ? ce_gpus_probe(call->arena) : (struct ce_gpus){0};
    if (gpus.absence)
        return ce_fail(err, CE_FAILED, "--native needs a GPU: %s", gpus.absence) ||
               ce_hint(err, "drop --native, and name the architectures with --only");
    if (values.count && !wanted.count)
        return ce_fail(err, CE_USAGE, "--only names no architecture");
    CE_EACH (gpu, &gpus)
        CE_PUSH(call->arena, &wanted, ce_format(call->arena, "sm_%u", gpu->sm));
    *targets = wanted.count ? (struct ce_targets){0} : ce_targets_of(call->arena, release);
    CE_EACH (text, &wanted)
        if (!ce_targets_add(call->arena, release, *text, targets, err))
            return false;
    return true;
}

static bool run(struct call *call, struct ce_error *err)
{
    const char *format = ce_lower(call->arena, call_has(call, "format") ? call_value(call, "format")
                                                                        : "gencode"),
               *text;
    struct ce_version release;
    struct ce_targets targets;
    if (!find_release(call, &release, err) || !choose(call, release, &targets, err) ||
        !ce_targets_show(call->arena, &targets, format, &text, err))
        return false;
    CE_EACH (target, &targets)
        if (*target->suffix && ce_equal(format, "tcnn"))
            return ce_fail(err, CE_USAGE, "tiny-cuda-nn takes plain numbers, and %u%s is none",
                           target->sm, target->suffix);
    json_t *names = json_array();
    CE_EACH (target, &targets)
        json_array_append_new(names, json_sprintf("%u%s", target->sm, target->suffix));
    call_print(call, "%s", text);
    call_answer(call, json_pack("{ss so ss}", "version", ce_version_show(release).text,
                                "architectures", names, "text", text));
    return true;
}

const struct command command_arch = {
    .name = "arch",
    .usage = "[VERSION]",
    .summary = "Print the GPU architectures that a release can build for",
    .examples = "nvcc $(cudaenv arch --native) kernel.cu\n"
                "cmake -B build -DCMAKE_CUDA_ARCHITECTURES=\"$(cudaenv arch 12.8 --format cmake "
                "--only 80,90)\"",
    .options = OPTIONS(OPTION("format", "NAME", "gencode (default), cmake, torch or tcnn",
                              .choices = "gencode cmake torch tcnn"),
                       OPTION("only", "80,90", "these, and fail for one that the release lacks"),
                       OPTION("native", .help = "those of this machine's GPUs")),
    .most_arguments = 1,
    .run = run,
};
