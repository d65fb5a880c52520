#include "arguments.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/user_text.h"
#include "cudaenv/core/text.h"

#define NESTING_LIMIT 8

struct parser {
    struct ce_arena *arena;
    struct ce_nvcc_call *call;
    bool (*is_safe_host_flag)(const char *word);
    const char *phase;
    const char *language;
    const char *output_folder;
    struct ce_strings sources;
    bool has_indirect_source; /* An options file or a variable names one. */
    const char *dependencies; /* It is "-MD", "-MMD" or NULL. */
    unsigned depth;
    bool is_running; /* nvcc carries this call out itself. */
};

static bool parse_words(struct parser *parser, const struct ce_strings *words,
                        struct ce_error *err);

/* nvcc splits an options file or a variable at spaces outside double quotes. Its rules for other
 * quoting are not documented, so the whole text also becomes an argument when it has any: two
 * texts that nvcc reads differently must never give the same arguments. */
static bool parse_text(struct parser *parser, const char *text, struct ce_error *err)
{
    if (++parser->depth > NESTING_LIMIT)
        return ce_fail(err, CE_UNSUPPORTED, "options files nested too deeply");
    if (strpbrk(text, "\\'"))
        CE_PUSH(parser->arena, &parser->call->arguments,
                (struct ce_argument){"", text, CE_OPTION_PLAIN});
    struct ce_strings words;
    ce_split_words(parser->arena, text, CE_DIALECT_NVCC, &words);
    bool ok = parse_words(parser, &words, err);
    parser->depth--;
    return ok;
}

static bool parse_options_files(struct parser *parser, const char *list, struct ce_error *err)
{
    struct ce_strings files = ce_split(parser->arena, list, ',');
    CE_EACH (file, &files) {
        const char *text;
        if (ce_type_of(*file) != CE_REGULAR ||
            !ce_read_text(parser->arena, *file, CE_OPTIONS_FILE_LIMIT, &text, err))
            return ce_fail(err, CE_UNSUPPORTED, "an options file that cannot be read");
        if (!parse_text(parser, text, err))
            return false;
    }
    return true;
}

/* The value of an unknown option is left out of the reason, since it may be a path or a secret. */
static bool refuse_option(const char *word, struct ce_error *err)
{
    return ce_fail(err, CE_UNSUPPORTED, "the option %.*s", (int)CE_MIN(strcspn(word, "=/"), 40),
                   word);
}

static bool check_tool_options(struct ce_arena *arena, const char *list, struct ce_error *err)
{
    struct ce_strings words = ce_words(arena, list, ", \t\"'");
    CE_EACH (word, &words)
        if (!ce_tool_option_is_safe(*word))
            return refuse_option(*word, err);
    return true;
}

static bool set_once(const char **field, const char *value, const char *name, struct ce_error *err)
{
    if (*field && !ce_equal(*field, value))
        return ce_fail(err, CE_UNSUPPORTED, "the option %s beside another of its kind", name);
    *field = value;
    return true;
}

static bool set_threads(struct ce_nvcc_call *call, const char *value, struct ce_error *err)
{
    uint64_t threads;
    if (!ce_parse_u64(value, &threads))
        return refuse_option("--threads", err);
    call->threads = (unsigned)CE_MIN(threads, 1024);
    return true;
}

static void keep(struct parser *parser, const struct ce_nvcc_option *option, const char *value)
{
    struct ce_strings values = {0};
    if (option->role == CE_OPTION_INCLUDE_FOLDERS || option->role == CE_OPTION_INCLUDE_FILES)
        values = ce_split(parser->arena, value, ',');
    else
        CE_PUSH(parser->arena, &values, value);
    CE_EACH (each, &values)
        CE_PUSH(parser->arena, &parser->call->arguments,
                (struct ce_argument){option->name, *each, option->role});
    if (ce_equal(value, "native") || strstr(value, "=native"))
        parser->call->depends_on_machine = true;
}

static bool take_option(struct parser *parser, const struct ce_nvcc_option *option,
                        const char *value, struct ce_error *err)
{
    struct ce_nvcc_call *call = parser->call;
    switch (option->role) {
    case CE_OPTION_OUTPUT:
        return set_once(&call->output, value, option->name, err);
    case CE_OPTION_OUTPUT_FOLDER:
        return set_once(&parser->output_folder, value, option->name, err);
    case CE_OPTION_DEPENDENCY_FILE:
        return set_once(&call->dependencies.file, value, option->name, err);
    case CE_OPTION_DEPENDENCY_TARGET:
        return set_once(&call->dependencies.target, value, option->name, err);
    case CE_OPTION_PHONY_TARGETS:
        call->dependencies.phony_targets = true;
        return true;
    case CE_OPTION_THREADS:
        return set_threads(call, value, err);
    case CE_OPTION_OPTIONS_FILE:
        return parse_options_files(parser, value, err);
    default:
        keep(parser, option, value);
    }
    switch (option->role) {
    case CE_OPTION_PHASE:
        parser->phase = option->name;
        return true;
    case CE_OPTION_LANGUAGE:
        return set_once(&parser->language, value, option->name, err);
    case CE_OPTION_DEPENDENCIES:
        return set_once(&parser->dependencies, option->name, option->name, err);
    case CE_OPTION_FOR_TOOL:
        return check_tool_options(parser->arena, value, err);
    default:
        return true;
    }
}

static bool parse_words(struct parser *parser, const struct ce_strings *words, struct ce_error *err)
{
    static const struct ce_nvcc_option for_host = {"", "", true, CE_OPTION_PLAIN};
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i], *value;
        if (word[0] != '-') {
            CE_PUSH(parser->arena, &parser->sources, word);
            parser->has_indirect_source |= parser->depth > 0;
            continue;
        }
        /* MSBuild always names this folder, which only --keep would use. */
        if (parser->is_running && CE_HAS_PREFIX(word, "--keep-dir", "-keep-dir")) {
            i += !strchr(word, '=');
            continue;
        }
        const struct ce_nvcc_option *option = ce_nvcc_option_find(word, &value);
        if (!option && !parser->is_safe_host_flag(word))
            return refuse_option(word, err);
        if (!option) {
            option = &for_host;
            value = word;
        }
        if (option->takes_value && !value && ++i == words->count)
            return refuse_option(word, err);
        if (!value)
            value = option->takes_value ? words->items[i] : "";
        if (!take_option(parser, option, value, err))
            return false;
    }
    return true;
}

static const char *with_ending(struct ce_arena *arena, const char *path, const char *ending)
{
    const char *dot = strrchr(ce_path_name(path), '.');
    size_t size = dot ? (size_t)(dot - path) : strlen(path);
    return ce_format(arena, "%.*s.%s", (int)size, path, ending);
}

static const char *default_output(const struct parser *parser, const char *source)
{
    const char *phase = parser->phase, *folder = parser->output_folder;
    const char *object = ce_os_traits.windows_names ? "obj" : "o";
    const char *ending = CE_IS_ONE_OF(phase, "-c", "-dc", "-dw")
                             ? object
                             : ce_replace(parser->arena, phase, "-", "");
    const char *name = with_ending(parser->arena, ce_path_name(source), ending);
    return folder ? ce_path_join(parser->arena, folder, name) : name;
}

/* Without -o, the rule's target is the object's name even when no object is made. nvcc puts the
 * folder of -odir before any target, even an absolute one. */
static const char *dependency_target(const struct parser *parser)
{
    const struct ce_nvcc_call *call = parser->call;
    const char *target = call->dependencies.target ? call->dependencies.target : call->output;
    if (!target)
        target = with_ending(parser->arena, ce_path_name(call->source), "o");
    return parser->output_folder ? ce_format(parser->arena, "%s/%s", parser->output_folder, target)
                                 : target;
}

/* Gives the outputs of a call with one source nvcc's default names. */
static bool name_outputs(struct parser *parser, struct ce_error *err)
{
    struct ce_nvcc_call *call = parser->call;
    struct ce_dependency_request *dependencies = &call->dependencies;
    if (parser->dependencies)
        dependencies->target = dependency_target(parser);
    if (!call->output)
        call->output = default_output(parser, call->source);
    if (!parser->dependencies)
        return !(dependencies->file || dependencies->target || dependencies->phony_targets) ||
               ce_fail(err, CE_UNSUPPORTED, "a dependency option without -MD");
    dependencies->system_headers = ce_equal(parser->dependencies, "-MD");
    if (!dependencies->file)
        dependencies->file = with_ending(parser->arena, call->output, "d");
    return true;
}

static bool is_cuda(const struct parser *parser, const char *source)
{
    return parser->language ? ce_equal(parser->language, "cu") : ce_ends_with(source, ".cu");
}

static bool parse_options(struct parser *parser, const struct ce_strings *words,
                          const struct ce_strings *environment, struct ce_error *err)
{
    *parser->call = (struct ce_nvcc_call){.words = words, .threads = 1};
    const struct ce_strings given = {.items = words->items + 1, .count = words->count - 1};
    const char *before = ce_variables_get(environment, "NVCC_PREPEND_FLAGS");
    const char *after = ce_variables_get(environment, "NVCC_APPEND_FLAGS");
    const char *host_compiler = ce_variables_get(environment, "NVCC_CCBIN");
    if (host_compiler)
        CE_PUSH(parser->arena, &parser->call->arguments,
                (struct ce_argument){"NVCC_CCBIN", host_compiler, CE_OPTION_HOST_COMPILER});
    return (!before || parse_text(parser, before, err)) && parse_words(parser, &given, err) &&
           (!after || parse_text(parser, after, err));
}

/* Reads all the options, and checks that the call compiles CUDA sources and does nothing else. */
static bool parse_call(struct parser *parser, const struct ce_strings *words,
                       const struct ce_strings *environment, struct ce_error *err)
{
    if (!parse_options(parser, words, environment, err))
        return false;
    if (!parser->phase || !parser->sources.count)
        return ce_fail(err, CE_UNSUPPORTED, "a link");
    CE_EACH (source, &parser->sources)
        if (!is_cuda(parser, *source))
            return ce_fail(err, CE_UNSUPPORTED, "a source that is not CUDA");
    return !parser->output_folder || *parser->output_folder || refuse_option("-odir", err);
}

bool ce_nvcc_call_parse(struct ce_arena *arena, const struct ce_strings *words,
                        const struct ce_strings *environment,
                        bool (*is_safe_host_flag)(const char *word), struct ce_nvcc_call *call,
                        struct ce_error *err)
{
    struct parser parser = {.arena = arena, .call = call, .is_safe_host_flag = is_safe_host_flag};
    if (!parse_call(&parser, words, environment, err))
        return false;
    if (parser.sources.count > 1)
        return ce_fail(err, CE_UNSUPPORTED, "several sources%s",
                       call->threads == 1 ? " that cannot be compiled apart" : " with --threads");
    call->source = parser.sources.items[0];
    return name_outputs(&parser, err);
}

bool ce_nvcc_calls_parse(struct ce_arena *arena, const struct ce_strings *words,
                         const struct ce_strings *environment,
                         bool (*is_safe_host_flag)(const char *word), struct ce_nvcc_calls *calls,
                         struct ce_error *err)
{
    struct ce_nvcc_call call;
    struct parser parser = {
        .arena = arena, .call = &call, .is_safe_host_flag = is_safe_host_flag, .is_running = true};
    *calls = (struct ce_nvcc_calls){0};
    if (!parse_options(&parser, words, environment, err))
        return false;
    const char *output = call.output ? call.output : parser.phase ? NULL : "a.out";
    CE_EACH (source, &parser.sources) {
        call.source = *source;
        call.output = output ? output : default_output(&parser, ce_os_plain_path(arena, *source));
        if (is_cuda(&parser, *source))
            CE_PUSH(arena, calls, call);
    }
    return true;
}

/* nvcc gives other temporary names to sources that share a name, and refuses one -o for several. */
static bool are_independent(const struct parser *parser)
{
    struct ce_map outputs = {0};
    bool ok = parser->call->threads == 1 && !parser->call->output && !parser->has_indirect_source;
    CE_EACH (source, &parser->sources)
        ok = ok && !ce_map_add(&outputs, default_output(parser, *source), "");
    ce_map_free(&outputs);
    return ok;
}

struct ce_nvcc_commands ce_nvcc_call_split(struct ce_arena *arena, const struct ce_strings *words,
                                           const struct ce_strings *environment,
                                           bool (*is_safe_host_flag)(const char *word))
{
    struct ce_nvcc_call call;
    struct ce_error ignored;
    struct ce_nvcc_commands commands = {0};
    struct parser parser = {.arena = arena, .call = &call, .is_safe_host_flag = is_safe_host_flag};
    if (!parse_call(&parser, words, environment, &ignored) || parser.sources.count == 1 ||
        !are_independent(&parser))
        return commands;
    /* Sources are told by their addresses, since an option's value may have the same text. */
    CE_EACH (source, &parser.sources) {
        struct ce_strings command = {0};
        size_t next = 0;
        CE_EACH (word, words) {
            bool is_source = next < parser.sources.count && *word == parser.sources.items[next];
            next += is_source;
            if (!is_source || *word == *source)
                CE_PUSH(arena, &command, *word);
        }
        CE_PUSH(arena, &commands, command);
    }
    return commands;
}
