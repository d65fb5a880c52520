/* Which toolkit a command means, and the commands that make that choice or print facts about it. */
#include "common.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "cudaenv/toolkit/catalog/catalog.h"
#include "cudaenv/toolkit/home/lock_file.h"
#include "cudaenv/toolkit/home/toolkit.h"
#include "cudaenv/toolkit/source/source.h"

const struct option platform_option = {.name = "platform",
                                       "NAME",
                                       "for another system, such as linux-sbsa or windows-x86_64",
                                       .choices = "linux-x86_64 linux-sbsa windows-x86_64"};

bool cli_platform(const struct invocation *cli, const struct ce_platform **platform,
                  struct ce_error *err)
{
    return ce_platform_find(cli_value(cli, "platform"), platform, err);
}

bool cli_choose(const struct invocation *cli, const char *version, struct ce_choice *choice,
                struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(cli->arena);
    return ce_choose(&cli->context, version, &environment, choice, err);
}

bool cli_toolkit_for(const struct invocation *cli, const char *version,
                     const struct ce_platform *platform, struct ce_toolkit *toolkit,
                     struct ce_error *err)
{
    struct ce_choice choice;
    return cli_choose(cli, version, &choice, err) &&
           ce_choice_open(&cli->context, &choice, platform, toolkit, err);
}

bool cli_toolkit(const struct invocation *cli, struct ce_toolkit *toolkit, struct ce_error *err)
{
    const struct ce_platform *platform;
    return cli_platform(cli, &platform, err) &&
           cli_toolkit_for(cli, cli_first_argument(cli), platform, toolkit, err);
}

const struct ce_toolkit *cli_locked_here(const struct invocation *cli,
                                         const struct ce_platform *platform, const char **path)
{
    struct ce_lock_file lock;
    struct ce_error ignored;
    bool found = ce_find_upwards(cli->arena, CE_LOCK_FILE, path, &ignored) && *path &&
                 ce_lock_file_read(cli->arena, *path, &lock, &ignored);
    return found ? ce_lock_file_find(&lock, platform) : NULL;
}

const struct option build_target_option = {
    .name = "target",
    .value = "PLATFORM",
    .help = "cross-compile for linux-sbsa (Arm servers) or linux-aarch64 (Jetson)",
    .choices = "linux-sbsa linux-aarch64"};

bool cli_cross_target(const struct invocation *cli, const struct ce_strings *environment,
                      const struct ce_platform **target, struct ce_error *err)
{
    const char *name = cli_value(cli, "target");
    if (!name)
        name = ce_activated_value(cli->arena, environment, CE_TARGET_VARIABLE);
    if (!ce_platform_find(name, target, err))
        return false;
    if (*target == ce_platform_native()) {
        *target = NULL;
        return true;
    }
    struct ce_strings choices = ce_words(cli->arena, build_target_option.choices, " ");
    return ce_strings_has(&choices, (*target)->name) ||
           ce_fail(err, CE_USAGE, "--target takes %s", ce_join(cli->arena, &choices, " or "));
}

/* Gives notice when something outranks the choice that was just made. */
static void notice_override(const struct invocation *cli, enum ce_chooser made_by)
{
    struct ce_choice choice;
    struct ce_error problem;
    if (!cli_choose(cli, NULL, &choice, &problem))
        cli_notice_problem(cli, &problem);
    else if (choice.by < made_by)
        cli_notice(cli, "here %s comes first, and chooses %s", choice.setting,
                   ce_version_show(choice.version).text);
}

static bool run_pin(struct invocation *cli, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(cli->arena);
    struct ce_version version, release = {0};
    const char *active = ce_activated_value(cli->arena, &environment, CE_ACTIVE_VARIABLE);
    const char *path;
    if (!ce_version_parse(cli_first_argument(cli), &version, err) ||
        !ce_absolute_path(cli->arena, CE_PIN_FILE, &path, err) ||
        !ce_version_file_write(cli->arena, path, version, err))
        return false;
    cli_status(cli, "Pinned CUDA %s in %s", ce_version_show(version).text, path);
    struct ce_choice choice;
    struct ce_toolkit chosen;
    if (ce_choose(&cli->context, NULL, &(struct ce_strings){0}, &choice, err) &&
        ce_choice_open(&cli->context, &choice, ce_platform_native(), &chosen, err))
        release = chosen.contents.release;
    if (!release.count && err->kind == CE_NOT_FOUND)
        cli_notice_problem(cli, err);
    else if (release.count && active && !ce_equal(active, ce_version_show(release).text))
        cli_notice(cli, "this shell keeps CUDA %s until you load 'cudaenv env' again", active);
    notice_override(cli, CE_BY_PIN);
    cli_answer(cli, "{ss so}", "version", ce_version_show(version).text, "file",
               ce_json_text(path));
    return true;
}

const struct command command_pin = {
    .name = "pin",
    .usage = "VERSION",
    .summary = "Choose the version for this folder and those below it",
    .shown = SHOWN_FIRST,
    .examples = "cudaenv pin 12.2 && cudaenv install",
    .arguments = {1, 1},
    .run = run_pin,
};

static bool run_default(struct invocation *cli, struct ce_error *err)
{
    struct ce_version version, release;
    if (!ce_version_parse(cli_first_argument(cli), &version, err) ||
        !ce_toolkit_match(&cli->context, ce_platform_native(), version, &release, err) ||
        !ce_default_set(&cli->context, version, err))
        return false;
    cli_status(cli, "The default is CUDA %s", ce_version_show(version).text);
    notice_override(cli, CE_BY_DEFAULT);
    cli_answer(cli, "{ss}", "version", ce_version_show(version).text);
    return true;
}

const struct command command_default = {
    .name = "default",
    .usage = "VERSION",
    .summary = "Choose the version to use where nothing else chooses one",
    .examples = "cudaenv default 12.8",
    .arguments = {1, 1},
    .run = run_default,
};

static bool run_current(struct invocation *cli, struct ce_error *err)
{
    static const char *const choosers[] = {[CE_BY_VARIABLE] = "variable",
                                           [CE_BY_PIN] = "pin",
                                           [CE_BY_LOCK] = "lock",
                                           [CE_BY_DEFAULT] = "default"};
    struct ce_choice choice;
    struct ce_toolkit toolkit;
    if (!cli_choose(cli, NULL, &choice, err) ||
        !ce_choice_open(&cli->context, &choice, ce_platform_native(), &toolkit, err))
        return false;
    cli_print(cli, "%s (chosen by %s)", ce_version_show(toolkit.contents.release).text,
              choice.by == CE_BY_DEFAULT ? "the default" : choice.setting);
    cli_answer(cli, "o", toolkit_json(cli->arena, &toolkit));
    cli_answer(cli, "{ss ss so}", "requested", ce_version_show(choice.version).text, "chosen_by",
               choosers[choice.by], "origin", ce_json_text(choice.setting));
    return true;
}

const struct command command_current = {
    .name = "current",
    .usage = "",
    .summary = "Show the version that applies here, and what chose it",
    .examples = "cudaenv current",
    .run = run_current,
};

static bool run_path(struct invocation *cli, struct ce_error *err)
{
    struct ce_toolkit toolkit;
    if (!cli_toolkit(cli, &toolkit, err) || !ce_toolkit_is_there(cli->arena, &toolkit, err) ||
        !ce_toolkit_check_after_boot(&cli->context, &toolkit, err))
        return false;
    cli_print(cli, "%s", toolkit.root);
    cli_answer(cli, "o", toolkit_json(cli->arena, &toolkit));
    return true;
}

const struct command command_path = {
    .name = "path",
    .usage = "[VERSION]",
    .summary = "Print a toolkit's root folder",
    .examples = "cmake -B build -DCUDAToolkit_ROOT=\"$(cudaenv path 12.2)\"",
    .options = OPTIONS(&platform_option),
    .arguments = {0, 1},
    .run = run_path,
};

/* An installed toolkit comes before a release that is only in the catalog. The version may be a
 * lock's, whose tree is not installed yet. */
static bool find_codes(struct invocation *cli, struct ce_gpu_codes *codes, struct ce_error *err)
{
    const struct ce_platform *native = ce_platform_native();
    struct ce_choice choice;
    struct ce_toolkit toolkit;
    if (!cli_choose(cli, cli_first_argument(cli), &choice, err))
        return false;
    if (ce_choice_open(&cli->context, &choice, native, &toolkit, err) ||
        ce_toolkit_open(&cli->context, native, choice.version, &toolkit, err)) {
        *codes = ce_toolkit_gpu_codes(cli->arena, &toolkit);
        return true;
    }
    struct ce_versions known = ce_known_releases(cli->arena, native);
    struct ce_version release;
    if (ce_versions_newest(&known, choice.version, &release)) {
        *codes = ce_gpu_codes_of(cli->arena, release, "");
        return true;
    }
    ce_error_set(err, CE_FAILED, "there is no CUDA %s that cudaenv knows",
                 ce_version_show(choice.version).text);
    return ce_hint(err, "did you mean %s?",
                   ce_versions_nearest(cli->arena, &known, choice.version));
}

static bool choose_targets(struct invocation *cli, const struct ce_gpu_codes *codes,
                           struct ce_targets *targets, struct ce_error *err)
{
    struct ce_strings wanted = cli_items(cli, "only", ",; \t\r\n");
    struct ce_gpus gpus = cli_has(cli, "native") ? ce_gpus_probe(cli->arena) : (struct ce_gpus){0};
    if (gpus.absence)
        return ce_fail(err, CE_FAILED, "--native needs a GPU: %s", gpus.absence) ||
               ce_hint(err, "drop --native, and name the architectures with --only");
    if (cli_has(cli, "only") && !wanted.count)
        return ce_fail(err, CE_USAGE, "--only names no architecture");
    CE_EACH (gpu, &gpus)
        CE_PUSH(cli->arena, &wanted, ce_format(cli->arena, "sm_%u", gpu->sm));
    struct ce_strings environment = ce_os_environment(cli->arena);
    const struct ce_platform *cross;
    if (!cli_cross_target(cli, &environment, &cross, err))
        return false;
    *targets = wanted.count
                   ? (struct ce_targets){0}
                   : ce_targets_of(cli->arena, codes, cross ? cross : ce_platform_native());
    CE_EACH (text, &wanted)
        if (!ce_targets_add(cli->arena, codes, *text, targets, err))
            return false;
    return true;
}

/* PyTorch refuses a list with any entry that it does not know. The one on PATH is asked, if it is
 * for this major release. */
static bool suit_torch(struct invocation *cli, struct ce_version release,
                       struct ce_targets *targets, struct ce_error *err)
{
    struct ce_torch torch;
    struct ce_strings taken = {0};
    struct ce_targets all = *targets;
    bool named = cli_first_given(cli, "only native");
    if (ce_torch_find(&cli->context, NULL, &torch, err) && torch.cuda.part[0] == release.part[0])
        taken = ce_torch_architectures(cli->arena, &torch);
    *targets = (struct ce_targets){0};
    CE_EACH (target, &all) {
        if (ce_torch_takes(cli->arena, &taken, named, target))
            CE_PUSH(cli->arena, targets, *target);
        else if (named)
            return ce_fail(err, CE_FAILED, "PyTorch%s%s does not take sm_%u%s",
                           taken.count ? " " : "", taken.count ? torch.version : "", target->sm,
                           target->suffix) ||
                   ce_hint(err, "name an older architecture with +PTX; without --only and "
                                "--native, the list has those that it takes");
    }
    return true;
}

static bool run_arch(struct invocation *cli, struct ce_error *err)
{
    const char *format = ce_lower(cli->arena,
                                  cli_has(cli, "format") ? cli_value(cli, "format") : "gencode"),
               *text;
    struct ce_gpu_codes codes;
    struct ce_targets targets;
    if (!find_codes(cli, &codes, err) || !choose_targets(cli, &codes, &targets, err) ||
        (ce_equal(format, "torch") && !suit_torch(cli, codes.release, &targets, err)) ||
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
    cli_answer(cli, "{ss so ss}", "version", ce_version_show(codes.release).text, "architectures",
               names, "text", text);
    return true;
}

const struct command command_arch = {
    .name = "arch",
    .usage = "[VERSION]",
    .summary = "Print the GPU architectures that a release can build for",
    .examples = "nvcc $(cudaenv arch --native) kernel.cu\n"
                "cmake -B build -DCMAKE_CUDA_ARCHITECTURES=\"$(cudaenv arch 12.8 --format cmake "
                "--only 80,90)\"",
    .options = OPTIONS(
        OPTION("format", "NAME", "gencode (default), cmake, torch or tcnn",
               .choices = "gencode cmake torch tcnn"),
        OPTION("only", "80,90",
               "these, also as '8.6;9.0+PTX' or Hopper; fail for one that the release lacks"),
        OPTION("native", .help = "those of this machine's GPUs"), &build_target_option),
    .arguments = {0, 1},
    .run = run_arch,
};
