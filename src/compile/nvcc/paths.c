#include "paths.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

enum ce_dependence ce_cicc_dependence(const struct ce_action *action)
{
    if (!action->records_positions)
        return CE_DEPENDS_ON_TOKENS;
    if (action->source && action->source->from_msvc)
        return CE_DEPENDS_ON_PLACE;
    CE_EACH (word, &action->words)
        if (ce_equal(*word, "-g") ||
            CE_HAS_PREFIX(*word, "--debug_mode", "-olto", "-lto", "--emit-optix-ir"))
            return CE_DEPENDS_ON_PLACE;
    /* A cicc that writes the module id is not made by this rule. */
    return ce_strings_has(&action->words, "-generate-line-info") &&
                   !ce_strings_has(&action->words, CE_GENERATE_MODULE_ID)
               ? CE_DEPENDS_ON_LINES
               : CE_DEPENDS_ON_PLACE;
}

static bool records_positions(const struct ce_replay *replay)
{
    CE_EACH (action, &replay->graph.actions)
        if (action->records_positions)
            return true;
    return false;
}

static bool asks_for_positions(const struct ce_replay *replay, bool in_toolkit)
{
    bool asks = !in_toolkit && replay->toolchain.report.shows_positions;
    for (size_t i = 0; i < replay->graph.actions.count; i++)
        asks |= in_toolkit ? replay->passes[i].toolkit_uses_positions
                           : replay->passes[i].uses_positions;
    return asks;
}

static bool can_hide(const struct ce_replay *replay)
{
    return replay->graph.job->host->can_hide_folders(&replay->graph, false);
}

bool ce_paths_lines_matter(const struct ce_replay *replay)
{
    return records_positions(replay) || asks_for_positions(replay, false) ||
           (asks_for_positions(replay, true) && !can_hide(replay));
}

bool ce_paths_shares_debug(const struct ce_replay *replay)
{
    CE_EACH (action, &replay->graph.actions)
        if (action->tool == CE_TOOL_CICC && ce_cicc_dependence(action) == CE_DEPENDS_ON_PLACE)
            return false;
    return replay->graph.job->roots.all_movable && records_positions(replay) &&
           replay->graph.job->host->can_hide_folders(&replay->graph, true);
}

struct ce_hidden_folders ce_paths_to_hide(const struct ce_replay *replay)
{
    const struct ce_job *job = replay->graph.job;
    struct ce_hidden_folders hidden = {.in_debug = ce_paths_shares_debug(replay)};
    bool asks = asks_for_positions(replay, true) || asks_for_positions(replay, false);
    if (replay->needs_positions || !(hidden.in_debug || (asks && can_hide(replay))))
        return (struct ce_hidden_folders){0};
    CE_EACH (root, &job->roots)
        if (root->movable && *root->path)
            ce_strings_add_once(job->arena, &hidden.roots, root->path);
    return hidden;
}

ce_binding ce_paths_expected(const struct ce_replay *replay)
{
    ce_binding binding = 0;
    for (size_t i = 0; i < replay->graph.actions.count; i++)
        binding |= replay->passes[i].shown_roots;
    if (records_positions(replay) ? !ce_paths_shares_debug(replay)
                                  : ce_paths_lines_matter(replay) && !can_hide(replay))
        return CE_BOUND_TO_PLACE;
    if (asks_for_positions(replay, false))
        binding |= ce_roots_unmovable(&replay->graph.job->roots);
    return binding;
}

static bool holds_any(const char *path, const struct ce_strings *texts)
{
    struct ce_buf bytes = {0};
    struct ce_error err;
    bool holds = !ce_read_file(path, CE_PREPROCESSED_LIMIT, &bytes, &err);
    CE_EACH (text, texts)
        holds = holds || ce_bytes_find((struct ce_bytes){bytes.data, bytes.size}, *text);
    ce_buf_free(&bytes);
    return holds;
}

/* Compilers apply a prefix map to most of what they write, but not to all, as with the sanitizers.
 * The fatbin is compressed, so the device code is searched before it gets there. */
bool ce_paths_have_leaked(const struct ce_replay *replay)
{
    const struct ce_job *job = replay->graph.job;
    const struct ce_hidden_folders hidden = ce_paths_to_hide(replay);
    ce_binding expected = ce_paths_expected(replay);
    struct ce_strings paths = {0};
    if (expected == CE_BOUND_TO_PLACE || replay->needs_positions)
        return expected != CE_BOUND_TO_PLACE;
    CE_EACH (root, &hidden.roots)
        if (ce_roots_shown(&job->roots, *root) & ~expected)
            CE_PUSH(job->arena, &paths, *root);
    if (hidden.in_debug) {
        CE_PUSH(job->arena, &paths, job->folder);
        if (*ce_job_variable(job, "PWD"))
            CE_PUSH(job->arena, &paths, ce_job_variable(job, "PWD"));
    }
    CE_EACH (action, &replay->graph.actions)
        if (paths.count && action->tool == CE_TOOL_PTXAS &&
            holds_any(action->outputs.items[0], &paths))
            return true;
    return paths.count && holds_any(replay->dry_run.output, &paths);
}

void ce_key_add_source_size(struct ce_key_fields *key, const char *path)
{
    struct ce_stat stat;
    struct ce_error ignored;
    if (ce_os_stat_target(path, &stat, &ignored) && stat.type == CE_REGULAR)
        ce_key_add_number(key, "size of a source", stat.size);
}

/* A renamer returns the new name of a file, or NULL to give up. */
struct renaming {
    const struct ce_job *job;
    const struct ce_preprocessed *source;
    struct ce_arena *arena;
};

typedef const char *renamer(const struct renaming *renaming, const char *name);

/* Renames the file that stands in quotes on each line that begins with `start`. */
static bool rename_files(const struct renaming *renaming, const char *start, renamer *rename,
                         struct ce_bytes *bytes)
{
    struct ce_arena *arena = renaming->arena;
    const char *rest = ce_copy_bytes(arena, bytes->data, bytes->size), *name = "";
    struct ce_buf text = {0};
    if (strlen(rest) != bytes->size)
        return true;
    for (const char *at = rest; name && (at = strstr(at, start));) {
        at += strlen(start);
        at += strspn(at, "line \t0123456789");
        size_t size = *at == '"' && at[-1] == ' ' ? strcspn(++at, "\"\n") : 0;
        if (!size || !(name = rename(renaming, ce_copy_bytes(arena, at, size))))
            continue;
        ce_buf_add_bytes(&text, rest, (size_t)(at - rest));
        ce_buf_add(&text, name);
        rest = at += size;
    }
    ce_buf_add(&text, rest);
    bytes->size = text.size;
    bytes->data = ce_buf_finish(&text, arena);
    return name;
}

#define MARKER "\n#"

/* PTX is ASCII, with escapes as in C. */
static const char *escaped(struct ce_arena *arena, const char *name)
{
    static const char named[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    struct ce_buf text = {0};
    for (const char *at = name; *at; at++) {
        if (strchr(named, *at))
            ce_buf_format(&text, "\\%c", letters[strchr(named, *at) - named]);
        else if (*at >= ' ' && *at <= '~')
            ce_buf_add_char(&text, *at);
        else
            ce_buf_format(&text, "\\%03o", (unsigned char)*at);
    }
    return ce_buf_finish(&text, arena);
}

/* In line information, cicc puts the working folder before a relative name, as PWD spells it. */
static const char *as_in_ptx(const struct renaming *renaming, const char *name)
{
    if (ce_os_is_absolute(name))
        return escaped(renaming->arena, name);
    const char *folder = ce_job_variable(renaming->job, "PWD");
    if (!ce_os_is_absolute(folder) || !ce_is_same_file(folder, "."))
        folder = renaming->job->folder;
    return escaped(renaming->arena, ce_format(renaming->arena, "%s/%s", folder, name));
}

/* Returns the one name in the markers that the PTX spells so, or NULL. */
static const char *as_in_markers(const struct renaming *renaming, const char *name)
{
    const char *found = NULL;
    CE_EACH (file, &renaming->source->files) {
        if (!ce_equal(as_in_ptx(renaming, *file), name))
            continue;
        if (found)
            return NULL;
        found = *file;
    }
    return found;
}

static const char *abstract_marker(const struct renaming *renaming, const char *name)
{
    return ce_roots_abstract_path(renaming->arena, &renaming->job->roots, name);
}

static const char *abstract_directive(const struct renaming *renaming, const char *name)
{
    name = as_in_markers(renaming, name);
    return name ? abstract_marker(renaming, name) : NULL;
}

static const char *expand_marker(const struct renaming *renaming, const char *name)
{
    return ce_roots_expand(renaming->arena, &renaming->job->roots, name);
}

static const char *expand_directive(const struct renaming *renaming, const char *name)
{
    return as_in_ptx(renaming, expand_marker(renaming, name));
}

static const char *relative_directive(const struct renaming *renaming, const char *name)
{
    const char *marked = as_in_markers(renaming, name);
    const struct ce_root *root = marked ? ce_roots_find(&renaming->job->roots, marked) : NULL;
    if (!marked)
        return name;
    return escaped(renaming->arena,
                   root ? ce_root_relative_name(renaming->arena, root, marked) : marked);
}

static bool rename_in_outputs(const struct renaming *renaming, const struct ce_action *cicc,
                              renamer *in_marker, renamer *in_directive,
                              struct ce_action_result *result)
{
    bool ok = true;
    for (size_t i = 0; ok && i < cicc->outputs.count; i++) {
        if (ce_ends_with(cicc->outputs.items[i], ".c"))
            ok = rename_files(renaming, MARKER, in_marker, &result->outputs[i]);
        else if (ce_cicc_dependence(cicc) == CE_DEPENDS_ON_LINES)
            ok = rename_files(renaming, CE_FILE_DIRECTIVE, in_directive, &result->outputs[i]);
    }
    return ok;
}

/* Releases spell other characters in different ways, so such a stub counts as stale elsewhere. The
 * lines of cl.exe's output cover their whole paths already. */
static void check_spelling(const struct ce_action *cicc, struct ce_arena *arena,
                           struct ce_action_result *result)
{
    if (cicc->source->from_msvc || ce_cicc_dependence(cicc) == CE_DEPENDS_ON_PLACE)
        return;
    CE_EACH (file, &cicc->source->files)
        if (!ce_equal(escaped(arena, *file), *file))
            result->outcome.positions = (struct ce_digest){0};
}

bool ce_paths_abstract(const struct ce_job *job, const struct ce_action *cicc,
                       struct ce_arena *arena, struct ce_action_result *result)
{
    struct ce_messages *messages = &result->outcome.messages;
    check_spelling(cicc, arena, result);
    messages->output = ce_roots_abstract_text(arena, &job->roots, messages->output);
    messages->errors = ce_roots_abstract_text(arena, &job->roots, messages->errors);
    return rename_in_outputs(&(struct renaming){job, cicc->source, arena}, cicc, abstract_marker,
                             abstract_directive, result);
}

void ce_paths_expand(const struct ce_job *job, const struct ce_action *cicc, struct ce_arena *arena,
                     struct ce_action_result *result)
{
    struct ce_messages *messages = &result->outcome.messages;
    check_spelling(cicc, arena, result);
    messages->output = ce_roots_expand(arena, &job->roots, messages->output);
    messages->errors = ce_roots_expand(arena, &job->roots, messages->errors);
    rename_in_outputs(&(struct renaming){job, cicc->source, arena}, cicc, expand_marker,
                      expand_directive, result);
}

static bool rename_in_file(const struct ce_job *job, const struct ce_action *cicc,
                           const char *option, const char *start, renamer *rename,
                           struct ce_error *err)
{
    struct ce_arena arena = {0};
    const char *path = ce_action_value(cicc, option);
    struct ce_bytes text;
    bool ok = ce_read_text(&arena, path, CE_PREPROCESSED_LIMIT, &text.data, err);
    if (ok) {
        text.size = strlen(text.data);
        rename_files(&(struct renaming){job, cicc->source, &arena}, start, rename, &text);
        ok = ce_os_output(path, false, text.data, text.size, err);
    }
    ce_arena_free(&arena);
    return ok;
}

bool ce_paths_make_relative(const struct ce_job *job, const struct ce_action *cicc,
                            struct ce_error *err)
{
    return rename_in_file(job, cicc, "-o", CE_FILE_DIRECTIVE, relative_directive, err);
}

#define STALE_NAME "<a stale stub>"

static const char *stale_marker(const struct renaming *renaming, const char *name)
{
    (void)renaming, (void)name;
    return STALE_NAME;
}

bool ce_paths_mark_stale(const struct ce_job *job, const struct ce_action *cicc,
                         struct ce_error *err)
{
    return rename_in_file(job, cicc, "--stub_file_name", MARKER, stale_marker, err);
}

bool ce_paths_show_stale(struct ce_messages messages)
{
    return strstr(messages.errors, STALE_NAME) || strstr(messages.output, STALE_NAME);
}
