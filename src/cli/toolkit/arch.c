#include "common.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "cudaenv/toolkit/catalog/catalog.h"
#include "cudaenv/toolkit/source/source.h"

/* An installed toolkit comes before a release that is only in the catalog. */
static bool find_release(struct invocation *cli, struct ce_version *release, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(cli->arena);
    struct ce_versions known = ce_known_releases(cli->arena, ce_platform_native());
    struct ce_choice choice;
    if (!ce_choose(&cli->context, cli_first_argument(cli), &environment, &choice, err))
        return false;
    if (ce_toolkit_match(&cli->context, ce_platform_native(), choice.version, release, err) ||
        ce_versions_newest(&known, choice.version, release))
        return true;
    ce_error_set(err, CE_FAILED, "there is no CUDA %s that cudaenv knows",
                 ce_version_show(choice.version).text);
    return ce_hint(err, "did you mean %s?",
                   ce_versions_nearest(cli->arena, &known, choice.version));
}

static bool choose(struct invocation *cli, struct ce_version release, struct ce_targets *targets,
                   struct ce_error *err)
{
    struct ce_strings values = cli_values(cli, "only"),
                      wanted = ce_words(cli->arena, ce_join(cli->arena, &values, ","), ",; ");
    struct ce_gpus gpus = cli_has(cli, "native") ? ce_gpus_probe(cli->arena) : (struct ce_gpus){0};
    if (gpus.absence)
        return ce_fail(err, CE_FAILED, "--native needs a GPU: %s", gpus.absence) ||
               ce_hint(err, "drop --native, and name the architectures with --only");
    if (values.count && !wanted.count)
        return ce_fail(err, CE_USAGE, "--only names no architecture");
    CE_EACH (gpu, &gpus)
        CE_PUSH(cli->arena, &wanted, ce_format(cli->arena, "sm_%u", gpu->sm));
    struct ce_strings environment = ce_os_environment(cli->arena);
    const struct ce_platform *cross;
    if (!cli_cross_target(cli, &environment, &cross, err))
        return false;
    *targets = wanted.count
                   ? (struct ce_targets){0}
                   : ce_targets_of(cli->arena, release, cross ? cross : ce_platform_native());
    CE_EACH (text, &wanted)
        if (!ce_targets_add(cli->arena, release, *text, targets, err))
            return false;
    return true;
}

static bool run(struct invocation *cli, struct ce_error *err)
{
    const char *format = ce_lower(cli->arena,
                                  cli_has(cli, "format") ? cli_value(cli, "format") : "gencode"),
               *text;
    struct ce_version release;
    struct ce_targets targets;
    if (!find_release(cli, &release, err) || !choose(cli, release, &targets, err) ||
        !ce_targets_show(cli->arena, &targets, format, &text, err))
        return false;
    CE_EACH (target, &targets)
        if (*target->suffix && ce_equal(format, "tcnn"))
            return ce_fail(err, CE_USAGE, "tiny-cuda-nn takes plain numbers, and %u%s is none",
                           target->sm, target->suffix);
    json_t *names = json_array();
    CE_EACH (target, &targets)
        json_array_append_new(names, json_sprintf("%u%s", target->sm, target->suffix));
    cli_print(cli, "%s", text);
    cli_answer(cli, json_pack("{ss so ss}", "version", ce_version_show(release).text,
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
    .options =
        OPTIONS(OPTION("format", "NAME", "gencode (default), cmake, torch or tcnn",
                       .choices = "gencode cmake torch tcnn"),
                OPTION("only", "80,90",
                       "these, also as '8.6;9.0+PTX'; fail for one that the release lacks"),
                OPTION("native", .help = "those of this machine's GPUs"), &build_target_option),
    .most_arguments = 1,
    .run = run,
};
