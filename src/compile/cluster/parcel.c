#include "parcel.h"

#include "compile/inputs/toolchain.h"
#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "sources.h"

#include <inttypes.h>

#define INPUT_LIMIT CE_GIB

/* What can travel. */

static bool has_word_with(const struct ce_action *action, const char *part)
{
    for (size_t i = 1; i < action->words.count; i++)
        if (*action->words.items[i] == '-' && strstr(action->words.items[i], part))
            return true;
    return false;
}

/* cicc writes these files beside its declared outputs, and nothing reads them. */
static bool names_a_file(const struct ce_action *action, size_t index)
{
    const char *option = action->words.items[index - 1], *word = action->words.items[index];
    return ce_strings_has(&action->inputs, word) || ce_strings_has(&action->outputs, word) ||
           ce_equal(option, "--gen_c_file_name") || ce_equal(option, "--gen_device_file_name") ||
           ce_equal(option, "--stub_file_name");
}

static bool fits_one_folder(struct ce_arena *arena, const struct ce_action *action)
{
    struct ce_strings paths = {0}, names = {0};
    for (size_t i = 0; i < action->words.count; i++) {
        const char *word = action->words.items[i];
        if (!i || names_a_file(action, i)) {
            ce_strings_add_once(arena, &paths, word);
            ce_strings_add_once(arena, &names, ce_path_name(word));
            /* The tool would take such a name for an option, and the API's texts are UTF-8. */
            if (*ce_path_name(word) == '-')
                return false;
        } else if (strpbrk(word, "/\\") && !ce_after(action->words.items[i - 1], "--orig_src_")) {
            return false;
        }
        if (i && !ce_equal(word, ce_valid_utf8(arena, word)))
            return false;
    }
    return paths.count == names.count;
}

/* With line information, cicc puts its working folder before each relative name of a source. */
static bool names_relative_source(const char *text)
{
    for (const char *line = text; line; line = strchr(line, '\n'), line += line != NULL) {
        const char *name =
            *line == '#' && !ce_after(line, "#pragma") ? strpbrk(line, "\"\n") : NULL;
        if (name && *name == '"' && name[1] != '<' && !ce_os_is_absolute(name + 1))
            return true;
    }
    return false;
}

/* Of the options that record positions, only -lineinfo can be made to give the same bytes. An
 * action with a folder of its own has been made so already. */
static const char *obstacle_in_positions(struct ce_arena *arena, const struct ce_action *action)
{
    if (!action->records_positions || action->folder)
        return NULL;
    if (!(has_word_with(action, "generate-line-info") ||
          ce_strings_has(&action->words, "-lineinfo")) ||
        ce_strings_has(&action->words, "-g") || has_word_with(action, "optix") ||
        has_word_with(action, "debug") || has_word_with(action, "lto"))
        return "it records paths, as with -G or -dlto";
    const char *text;
    struct ce_error ignored;
    if (!ce_read_text(arena, action->inputs.items[0], INPUT_LIMIT, &text, &ignored))
        return "its input cannot be read";
    if (action->tool == CE_TOOL_CICC)
        return names_relative_source(text) ? "-lineinfo records a relative path" : NULL;
    return ce_ptx_has_escaped_source(text) ? "-lineinfo records a path that is not plain ASCII"
                                           : NULL;
}

/* A script would run some other program, which the worker lacks. */
static bool is_native_program(const char *path)
{
    struct ce_buf start = {0};
    struct ce_error ignored;
    bool is_native = ce_read_range(path, 0, 4, &start, &ignored) &&
                     ce_after(ce_buf_text(&start), ce_os_traits.windows_names ? "MZ" : "\177ELF");
    ce_buf_free(&start);
    return is_native;
}

/* A module id comes from the source's real path, -show-src copies lines from the source, and the
 * code of a split compile may follow the number of processors. */
const char *ce_parcel_obstacle(const struct ce_action *action, const char *tool)
{
    if (has_word_with(action, "gen_module_id_file"))
        return "it makes the module id";
    if (has_word_with(action, "show-src") || has_word_with(action, "split-compile"))
        return "the compile has -src-in-ptx or -split-compile";
    CE_EACH (variable, action->environment)
        if (ce_is_tool_variable(*variable) && !ce_ends_with(*variable, "="))
            return "a variable such as NVVM_* or PTXAS_* is set";
    if (!is_native_program(tool))
        return "it is a script";
    struct ce_arena arena = {0};
    const char *obstacle = fits_one_folder(&arena, action)
                               ? obstacle_in_positions(&arena, action)
                               : "its command has a path or a name that cannot be sent";
    ce_arena_free(&arena);
    return obstacle;
}

/* Packing. */

struct parcel {
    struct ce_session *session;
    struct ce_blobs blobs;
    struct {
        CE_VECTOR(Re__FileNode *);
    } files;
    Re__Digest *digest; /* This is the action's. */
};

/* Only the tool comes with its digest. */
static bool add_file(struct parcel *parcel, const char *name, const char *path,
                     const struct ce_digest *known, struct ce_error *err)
{
    struct ce_arena *arena = &parcel->session->arena;
    struct ce_digest digest;
    struct ce_stat stat;
    if (!ce_os_stat_target(path, &stat, err) || !(known || ce_sha256_of_file(path, &digest, err)))
        return false;
    struct ce_blob *blob =
        ce_blob_of_file(parcel->session, path, stat.size, known ? known : &digest);
    Re__FileNode *file = CE_NEW(arena, Re__FileNode, 1);
    re__file_node__init(file);
    file->name = (char *)name;
    file->digest = &blob->digest;
    file->is_executable = blob->is_common = known != NULL;
    CE_PUSH(arena, &parcel->blobs, blob);
    CE_PUSH(arena, &parcel->files, file);
    return true;
}

static Re__Digest *add_message(struct parcel *parcel, const ProtobufCMessage *message)
{
    struct ce_blob *blob = ce_blob_of_message(parcel->session, message);
    CE_PUSH(&parcel->session->arena, &parcel->blobs, blob);
    return &blob->digest;
}

static Re__Pair **pairs_of(struct ce_arena *arena, const char *const *items, size_t count)
{
    Re__Pair **pairs = CE_NEW(arena, Re__Pair *, count);
    for (size_t i = 0; i < count; i++) {
        re__pair__init(pairs[i] = CE_NEW(arena, Re__Pair, 1));
        pairs[i]->name = ce_copy_bytes(arena, items[i], strcspn(items[i], "="));
        pairs[i]->value = strchr(items[i], '=') + 1;
    }
    return pairs;
}

/* Servers differ in which of two fields they take the outputs and the platform from. */
static Re__Digest *add_command(struct parcel *parcel, Re__Platform *platform)
{
    /* cicc's IR holds the working folder as PWD spells it, and this holds on every worker. */
    static const char *const variables[] = {"PWD=/proc/self/cwd"};
    struct ce_arena *arena = &parcel->session->arena;
    const struct ce_action *action = parcel->session->action;
    struct ce_strings words = {0}, outputs = {0};
    CE_PUSH(arena, &words, ce_format(arena, "./%s", ce_path_name(action->words.items[0])));
    for (size_t i = 1; i < action->words.count; i++) {
        const char *word = action->words.items[i];
        CE_PUSH(arena, &words, names_a_file(action, i) ? ce_path_name(word) : word);
    }
    CE_EACH (path, &action->outputs)
        CE_PUSH(arena, &outputs, ce_path_name(*path));
    ce_strings_sort(&outputs);
    Re__Command command = RE__COMMAND__INIT;
    command.arguments = (char **)words.items;
    command.n_arguments = words.count;
    command.environment_variables = pairs_of(arena, variables, CE_COUNT(variables));
    command.n_environment_variables = CE_COUNT(variables);
    command.output_files = command.output_paths = (char **)outputs.items;
    command.n_output_files = command.n_output_paths = outputs.count;
    command.platform = platform;
    return add_message(parcel, &command.base);
}

static int compare_files(const void *a, const void *b)
{
    return strcmp((*(Re__FileNode *const *)a)->name, (*(Re__FileNode *const *)b)->name);
}

static bool pack(struct parcel *parcel, const char *tool, const struct ce_digest *digest,
                 struct ce_error *err)
{
    struct ce_session *session = parcel->session;
    const struct ce_action *action = session->action;
    if (!add_file(parcel, ce_path_name(action->words.items[0]), tool, digest, err))
        return false;
    CE_EACH (input, &action->inputs) {
        const char *path = *input;
        if ((action->tool == CE_TOOL_PTXAS && action->records_positions &&
             !ce_ptx_describe_sources(&session->arena, action, tool, &path, err)) ||
            !add_file(parcel, ce_path_name(*input), path, NULL, err))
            return false;
    }
    CE_SORT(&parcel->files, compare_files);
    Re__Directory root = RE__DIRECTORY__INIT;
    root.files = parcel->files.items;
    root.n_files = parcel->files.count;
    const struct ce_strings *properties = &session->cluster->properties;
    Re__Platform platform = RE__PLATFORM__INIT;
    platform.properties = pairs_of(&session->arena, properties->items, properties->count);
    platform.n_properties = properties->count;
    Re__Action whole = RE__ACTION__INIT;
    whole.platform = properties->count ? &platform : NULL;
    whole.command_digest = add_command(parcel, whole.platform);
    whole.input_root_digest = add_message(parcel, &root.base);
    parcel->digest = add_message(parcel, &whole.base);
    return true;
}

/* Unpacking. */

static bool take_stream(struct ce_session *session, ProtobufCBinaryData raw,
                        const Re__Digest *digest, const char **text, struct ce_error *err)
{
    struct ce_bytes bytes = {raw.len ? (const char *)raw.data : "", raw.len};
    if (!raw.len && digest && digest->size_bytes &&
        !ce_session_download(session, digest, &bytes, err))
        return false;
    *text = ce_copy_bytes(session->context->arena, bytes.data, bytes.size);
    return true;
}

/* A digest shows that the bytes are those that the server has named, and not that they are a
 * tool's. This catches a server that names the wrong file. */
static bool is_of_its_kind(const char *name, struct ce_bytes bytes)
{
    if (ce_ends_with(name, ".cubin"))
        return ce_after(bytes.data, "\177ELF");
    if (ce_ends_with(name, ".ptx"))
        return strstr(bytes.data, "\n.version ");
    return bytes.size;
}

/* A stub names its own path in its line markers. */
static bool take_output(struct ce_session *session, const Re__ActionResult *result,
                        const char *path, struct ce_error *err)
{
    struct ce_arena *arena = &session->arena;
    const char *name = ce_path_name(path);
    const Re__OutputFile *file = NULL;
    for (size_t i = 0; i < result->n_output_files; i++)
        if (ce_equal(result->output_files[i]->path, name))
            file = result->output_files[i];
    struct ce_bytes bytes;
    if (!file)
        return ce_fail(err, CE_INTEGRITY, "its result lacks %s", name);
    if (!ce_session_download(session, file->digest, &bytes, err))
        return false;
    if (!is_of_its_kind(name, bytes))
        return ce_fail(err, CE_INTEGRITY, "it sent something else as %s", name);
    if (ce_ends_with(name, ".c")) {
        bytes.data = ce_replace(arena, bytes.data, ce_format(arena, " 1 \"%s\"\n", name),
                                ce_format(arena, " 1 \"%s\"\n", path));
        bytes.size = strlen(bytes.data);
    }
    return ce_os_output(path, false, bytes.data, bytes.size, err);
}

/* Returns what the worker says that the tool took, or 0. */
static int64_t duration_of(const Re__ActionResult *result)
{
    const Re__ExecutedActionMetadata *times = result->execution_metadata;
    const Re__Timestamp *start = times ? times->execution_start_timestamp : NULL;
    const Re__Timestamp *end = times ? times->execution_completed_timestamp : NULL;
    if (!start || !end)
        return 0;
    uint64_t seconds = (uint64_t)end->seconds - (uint64_t)start->seconds;
    int64_t rest = (int64_t)end->nanos - start->nanos;
    return seconds < INT32_MAX ? CE_MAX((int64_t)seconds * CE_SECOND + rest, 0) : 0;
}

static bool unpack(struct ce_session *session, const Re__ActionResult *result,
                   struct ce_action *action, struct ce_error *err)
{
    struct ce_messages messages;
    if (!take_stream(session, result->stdout_raw, result->stdout_digest, &messages.output, err) ||
        !take_stream(session, result->stderr_raw, result->stderr_digest, &messages.errors, err))
        return false;
    if (result->exit_code) {
        /* An error in the code would come again, but a worker that was killed might not. */
        session->is_hopeless |= strstr(messages.errors, "error") != NULL;
        struct ce_arena *arena = &session->arena;
        const char *said = ce_grpc_harmless(arena, &session->cluster->server, messages.errors);
        return ce_fail(err, CE_FAILED, "%s ended with status %d on a worker%s%s",
                       ce_path_name(action->words.items[0]), (int)result->exit_code,
                       *said ? ": " : "", said);
    }
    CE_EACH (path, &action->outputs)
        if (!take_output(session, result, *path, err))
            return false;
    action->status = 0;
    action->outcome.messages = messages;
    action->outcome.duration = duration_of(result);
    action->cost.on_cluster = true;
    return true;
}

/* The second attempt is for a server that has lost a blob or a worker, or has cached a bad result.
 */
bool ce_parcel_run(struct ce_session *session, struct ce_action *action, const char *tool,
                   const struct ce_digest *digest, struct ce_operation_request request,
                   struct ce_error *err)
{
    struct parcel parcel = {.session = session};
    int64_t began = ce_os_ticks();
    if (!ce_protobuf_load(err) || !pack(&parcel, tool, digest, err))
        return false;
    for (unsigned attempt = 0; attempt < 2; attempt++, request.skips_cache = true) {
        const Re__ActionResult *result;
        if (ce_session_upload(session, &parcel.blobs, err) &&
            (result = ce_operation_run(session, parcel.digest, &request, err)) &&
            unpack(session, result, action, err)) {
            if (!action->outcome.duration)
                action->outcome.duration = ce_os_ticks() - began;
            return true;
        }
        if (session->is_hopeless || err->kind == CE_INTERRUPTED)
            break;
    }
    return false;
}
