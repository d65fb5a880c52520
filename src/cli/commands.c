/* The table of commands, the search in it, and the help that is made from it. */
#include "command.h"
#include "console.h"

#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/catalog/version.h"

#include <stdio.h>

// clang-format off
#define COMMANDS(GROUP, X) \
    GROUP("Toolkits", "install, check and remove them", \
          X(install) X(list) X(uninstall) X(gc) X(verify) X(selftest) X(lock) X(adopt) X(mirror) \
          X(bundle)) \
    GROUP("Environment", "choose a toolkit and use it", \
          X(env) X(exec) X(pin) X(doctor) X(current) X(default) X(path) X(arch) X(init) \
          X(completions)) \
    GROUP("Visual Studio", "let MSBuild use a toolkit", X(vs_list) X(vs_install) X(vs_uninstall)) \
    GROUP("Build cache", "keep a build's outputs as an entry, under a key of your choice", \
          X(cache_run) X(cache_save) X(cache_restore) X(cache_key) X(cache_explain)) \
    GROUP("Its entries", "these commands leave compile results alone", \
          X(cache_list) X(cache_show) X(cache_rm) X(cache_verify) X(cache_export) X(cache_import)) \
    GROUP("Compile cache", "keep nvcc's results; 'env --compile-cache' turns it on", \
          X(compile) X(compile_step) X(cache_stats) X(cache_results)) \
    GROUP("Both caches", "entries and compile results; 'list --disk' shows their sizes", \
          X(cache_gc) X(cache_keygen))
// clang-format on

#define DECLARE(name) extern const struct command command_##name;
#define LIST(name) &command_##name,
#define MEMBERS(title, meaning, ...) __VA_ARGS__
#define HEADED(title, meaning, ...)                                                                \
    {title, meaning, (const struct command *const[]){__VA_ARGS__ NULL}},

COMMANDS(MEMBERS, DECLARE)
DECLARE(help)
const struct command *const commands[] = {COMMANDS(MEMBERS, LIST) LIST(help) NULL};
static const struct group {
    const char *title, *meaning;
    const struct command *const *members;
} groups[] = {COMMANDS(HEADED, LIST)};

/* What other programs call our commands. Commas separate the alternatives. */
static const struct {
    const char *typed, *ours;
} guesses[] = {
    {"add,download,get,update,upgrade", "install"},
    {"remove,rm,delete", "uninstall,cache rm"},
    {"ls,versions", "list"},
    {"search,available,ls-remote", "list --available"},
    {"du,df,disk,size,usage,cache du,cache size,cache usage,cache dir", "list --disk"},
    {"status,info,show", "current,list --disk,cache stats"},
    {"stats,cache status,cache info", "cache stats,list --disk"},
    {"clean,cleanup,prune,purge,clear", "gc,cache gc"},
    {"use,switch,select", "env,pin,default"},
    {"activate,shell", "env"},
    {"deactivate", "env --unset"},
    {"local", "pin"},
    {"global", "default"},
    {"which,where,prefix", "path"},
    {"run", "exec,cache run"},
    {"nvcc", "exec -- nvcc,compile nvcc"},
    {"test,check", "selftest,doctor"},
    {"version", "--version"},
    {"cache ls", "cache list"},
    {"cache remove,cache delete", "cache rm"},
    {"cache clean,cache prune,cache purge", "cache gc"},
    {"cache clear", "cache gc --remote local --max-size 0"},
};

static const struct option *const *const common_options =
    OPTIONS(OPTION("json", .help = "print the result as JSON"),
            OPTION("quiet", .help = "print only results, notices and errors", .letter = 'q'),
            OPTION("verbose", .help = "also print requests and the output of other programs",
                   .letter = 'v'),
            OPTION("offline", .help = "use no network"),
            OPTION("jobs", "N", "work on N processors (default: all)", .letter = 'j'),
            OPTION("help", .help = "show this help", .letter = 'h'));

struct options command_options(struct ce_arena *arena, const struct command *command)
{
    const struct option *const *lists[] = {command ? command->options : NULL, common_options};
    struct options options = {0};
    for (size_t i = 0; i < CE_COUNT(lists); i++)
        for (const struct option *const *option = lists[i]; option && *option; option++)
            CE_PUSH(arena, &options, *option);
    return options;
}

bool is_shown(enum shown shown)
{
    return shown == SHOWN_ON_WINDOWS ? ce_platform_native()->windows : shown != HIDDEN;
}

static const char *last_word(const char *name)
{
    return strchr(name, ' ') ? strchr(name, ' ') + 1 : name;
}

/* Swapping two letters takes two edits. */
struct ce_strings names_like(struct ce_arena *arena, const char *typed,
                             const struct ce_strings *names)
{
    struct ce_strings like = {0};
    size_t most = CE_MIN(strlen(last_word(typed)) / 2, 2);
    for (size_t edits = 1; edits <= most && !like.count; edits++)
        CE_EACH (name, names)
            if (ce_edit_distance(typed, *name) <= edits || ce_after(*name, typed))
                ce_strings_add_once(arena, &like, *name);
    return like;
}

static bool starts_with_word(const struct command *command, const char *word)
{
    const char *rest = ce_after(command->name, word);
    return rest && *rest == ' ';
}

/* Returns what may be meant by a name that no command has. Another program's word comes first, then
 * a name that has or lacks a first word such as "cache", and then a misspelling. */
static struct ce_strings guess(struct ce_arena *arena, const char *typed)
{
    struct ce_strings meant = {0}, names = {0};
    for (size_t i = 0; i < CE_COUNT(guesses); i++) {
        struct ce_strings others = ce_split(arena, guesses[i].typed, ',');
        if (ce_strings_has(&others, typed))
            return ce_split(arena, guesses[i].ours, ',');
    }
    for (const struct command *const *each = commands; *each; each++) {
        const char *name = (*each)->name;
        if (!is_shown((*each)->shown))
            continue;
        if (ce_equal(last_word(name), typed) || ce_equal(name, last_word(typed)))
            CE_PUSH(arena, &meant, name);
        CE_PUSH(arena, &names, strchr(typed, ' ') ? name : ce_words(arena, name, " ").items[0]);
    }
    return meant.count ? meant : names_like(arena, typed, &names);
}

bool command_find(struct ce_arena *arena, const struct ce_strings *words,
                  const struct command **command, struct ce_error *err)
{
    const char *one = words->items[0], *second = words->count > 1 ? words->items[1] : "",
               *two = ce_format(arena, "%s %s", one, second);
    bool has_subcommands = false;
    for (const struct command *const *each = commands; *each; each++) {
        *command = *each;
        if (ce_equal((*each)->name, one) || ce_equal((*each)->name, two))
            return true;
        has_subcommands |= starts_with_word(*each, one);
    }
    *command = NULL;
    if (has_subcommands && words->count == 1)
        return true;
    const char *start = has_subcommands ? ce_format(arena, "%s ", one) : "";
    ce_error_set(err, CE_USAGE, "there is no command '%s%s'", start,
                 secrets_show_stray(arena, has_subcommands ? second : one));
    struct ce_strings meant = guess(arena, has_subcommands ? two : one);
    if (!meant.count)
        return ce_hint(err, "'cudaenv %s--help' lists the commands", start);
    return ce_hint(err, "did you mean 'cudaenv %s'?", ce_join(arena, &meant, "' or 'cudaenv "));
}

/* A command for Windows shows its options on any system, since it has been asked about. */
static void print_options(struct ce_arena *arena, const char *title,
                          const struct option *const *options, enum shown also)
{
    for (; options && *options; options++) {
        const struct option *option = *options;
        const char *letter = option->letter ? ce_format(arena, "-%c, ", option->letter) : "";
        if (!is_shown(option->shown) && option->shown != also)
            continue;
        printf(
            "%s  %-24s %s\n", title,
            ce_format(arena, "%s--%s %s", letter, option->name, option->value ? option->value : ""),
            option->help);
        title = "";
    }
}

static void print_command(struct ce_arena *arena, const struct command *command)
{
    printf("Usage: cudaenv %s [OPTIONS]%s%s\n\n%s\n", command->name, *command->usage ? " " : "",
           command->usage, command->summary);
    print_options(arena, "\nOptions:\n", command->options, command->shown);
    print_options(arena, "\nOptions of every command:\n", common_options, command->shown);
    printf("\nExamples:\n  %s\n", ce_replace(arena, command->examples, "\n", "\n  "));
}

static void print_row(const char *name, const char *text)
{
    printf("  %-14s %s\n", name, text);
}

/* Names that start with the same word share it, as in "cache save|restore". */
static void print_names(const struct group *group)
{
    struct ce_buf names = {0};
    for (const struct command *const *each = group->members; *each; each++) {
        const char *name = (*each)->name;
        if ((*each)->shown == SHOWN_FIRST || !is_shown((*each)->shown))
            continue;
        ce_buf_add(&names, !names.size ? "" : strchr(name, ' ') ? "|" : ", ");
        ce_buf_add(&names, names.size ? last_word(name) : name);
    }
    if (names.size)
        print_row(group->title, ce_buf_text(&names));
    ce_buf_free(&names);
}

static void print_overview(void)
{
    puts("cudaenv installs CUDA toolkits without root, and caches builds and nvcc's steps.\n\n"
         "Usage: cudaenv [--version] COMMAND [OPTIONS]\n\nEveryday commands:");
    for (const struct command *const *each = commands; *each; each++)
        if ((*each)->shown == SHOWN_FIRST)
            print_row((*each)->name, (*each)->summary);
    puts("\nMore commands:");
    for (size_t i = 0; i < CE_COUNT(groups); i++)
        print_names(&groups[i]);
    puts("\n'cudaenv help COMMAND', 'cudaenv help cache' and 'man cudaenv' say more.");
}

/* Prints the whole of each group that has a command with this first word. */
static void print_groups(const char *first)
{
    puts("Usage: cudaenv COMMAND [OPTIONS]");
    for (const struct group *group = groups; group < groups + CE_COUNT(groups); group++) {
        bool wanted = false;
        for (const struct command *const *each = group->members; *each; each++)
            wanted |= starts_with_word(*each, first);
        if (wanted)
            printf("\n%s: %s\n", group->title, group->meaning);
        for (const struct command *const *each = group->members; wanted && *each; each++)
            if ((*each)->shown != HIDDEN)
                print_row((*each)->name, (*each)->summary);
    }
}

static json_t *describe(struct ce_arena *arena, const struct command *command)
{
    struct options all = command_options(arena, command);
    json_t *options = json_array();
    CE_EACH (option, &all)
        append_json(options, "{ss ss? ss sb}", "name", (*option)->name, "value", (*option)->value,
                    "help", (*option)->help, "hidden", !is_shown((*option)->shown));
    return json_pack("{ss ss ss so sb}", "name", command->name, "usage", command->usage, "summary",
                     command->summary, "options", options, "hidden", !is_shown(command->shown));
}

void help_show(struct invocation *cli, const struct command *command, const char *first)
{
    if (!cli->json) {
        command ? print_command(cli->arena, command)
        : first ? print_groups(first)
                : print_overview();
        return;
    }
    json_t *described = json_array();
    for (const struct command *const *each = commands; *each; each++)
        if (command ? *each == command : !first || starts_with_word(*each, first))
            json_array_append_new(described, describe(cli->arena, *each));
    cli_answer(cli, "{so}", "commands", described);
}

static bool run_help(struct invocation *cli, struct ce_error *err)
{
    const struct command *command = NULL;
    if (cli->arguments.count && !command_find(cli->arena, &cli->arguments, &command, err))
        return false;
    help_show(cli, command, cli_first_argument(cli));
    return true;
}

const struct command command_help = {
    .name = "help",
    .usage = "[COMMAND]",
    .summary = "Show the commands, or the options of one",
    .examples = "cudaenv help install",
    .arguments = {0, 2},
    .run = run_help,
};
