/* The table of commands, in the order of the help. */
#include "command.h"

#include "cudaenv/core/text.h"
#include "secrets.h"

// clang-format off
#define COMMANDS(X) \
    X(install) X(uninstall) X(list) X(env) X(exec) X(path) X(pin) X(default) X(current) \
    X(lock) X(adopt) X(arch) X(selftest) X(doctor) X(verify) X(gc) X(bundle) X(mirror) \
    X(vs_list) X(vs_install) X(vs_uninstall) \
    X(cache_run) X(cache_save) X(cache_restore) X(cache_key) X(cache_explain) X(cache_import) X(cache_list) \
    X(cache_show) X(cache_rm) X(cache_gc) X(cache_verify) X(cache_export) X(cache_keygen) \
    X(compile) X(cache_stats) X(cache_results) \
    X(init) X(completions) X(help)
// clang-format on

#define DECLARE(name) extern const struct command command_##name;
#define LIST(name) &command_##name,
COMMANDS(DECLARE)
const struct command *const commands[] = {COMMANDS(LIST) NULL};

const struct option *const *const common_options =
    OPTIONS(OPTION("json", .help = "print the result as JSON"),
            OPTION("quiet", .help = "print only results, notices and errors", .letter = 'q'),
            OPTION("verbose", .help = "also print requests and the output of other programs",
                   .letter = 'v'),
            OPTION("offline", .help = "use no network"),
            OPTION("jobs", "N", "work on N processors (default: all)", .letter = 'j'),
            OPTION("help", .help = "show this help", .letter = 'h'));

/* What other version managers call our commands. */
static const char *our_word_for(const char *word)
{
    static const char *const pairs[][2] = {
        {"remove", "uninstall"},
        {"rm", "uninstall"},
        {"activate", "env"},
        {"deactivate", "env --unset"},
        {"use", "env, pin or default"},
        {"version", "--version"},
        {"run", "exec"},
        {"ls", "list"},
        {"test", "selftest"},
    };
    for (size_t i = 0; i < CE_COUNT(pairs); i++)
        if (ce_equal(word, pairs[i][0]))
            return pairs[i][1];
    return NULL;
}

bool command_find(struct ce_arena *arena, const struct ce_strings *words,
                  const struct command **command, struct ce_error *err)
{
    struct ce_strings names = {0};
    const char *one = words->items[0],
               *two = ce_format(arena, "%s %s", one, words->count > 1 ? words->items[1] : "");
    bool is_group = false;
    for (const struct command *const *each = commands; *each; each++) {
        *command = *each;
        if (ce_equal((*each)->name, one) || ce_equal((*each)->name, two))
            return true;
        is_group |= ce_after((*each)->name, ce_format(arena, "%s ", one)) != NULL;
        CE_PUSH(arena, &names, (*each)->name);
    }
    *command = NULL;
    if (is_group && words->count == 1)
        return true;
    ce_error_set(err, CE_USAGE, "there is no command '%s%s%s'", is_group ? one : "",
                 is_group ? " " : "", secrets_show_stray(arena, is_group ? words->items[1] : one));
    return ce_hint(err, "did you mean %s? 'cudaenv help' lists them all",
                   our_word_for(one) ? our_word_for(one)
                                     : ce_nearest(arena, is_group ? two : one, &names));
}
