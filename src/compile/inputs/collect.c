#include "collect.h"

#include "compile/source/conditions.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"

struct collector {
    struct ce_arena *arena;
    const struct ce_roots *roots;
    const struct ce_toolchain *toolchain;
    struct ce_collection *collection;
    struct ce_view view;
    struct ce_map paths;    /* It holds the paths of the inputs. */
    struct ce_map searches; /* It holds the searches that have been made. */
    struct ce_map read_inodes;
    struct ce_map system_inodes;
    struct ce_conditions conditions;
    bool lacks_recent_name; /* A header that was looked for may have been removed just now. */
    bool failed;            /* A file could not be read. */
};

static void add_input(struct collector *collector, const char *path, const struct ce_stat *stat,
                      bool is_read)
{
    if (ce_map_add(&collector->paths, ce_format(collector->arena, "%d%s", is_read, path), ""))
        return;
    struct ce_input input = {.path = path, .type = stat->type, .is_read = is_read, .program = ""};
    struct ce_buf bytes = {0};
    struct ce_error err;
    if (is_read) {
        if (stat->type != CE_REGULAR || !ce_read_file(path, CE_PREPROCESSED_LIMIT, &bytes, &err) ||
            strlen(ce_buf_text(&bytes)) != bytes.size)
            collector->failed = true;
        input.digest = ce_sha256_of(ce_buf_text(&bytes), bytes.size);
        if (!ce_map_add(&collector->read_inodes, ce_inode_name(collector->arena, stat), ""))
            ce_conditions_add(collector->arena, &collector->conditions, ce_buf_text(&bytes));
    }
    CE_PUSH(collector->arena, &collector->collection->inputs, input);
    ce_buf_free(&bytes);
}

/* Looks for a header in one folder. Where it is missing, the first missing part of its path is
 * recorded, so that one absent folder stands for all the headers below it. */
static bool look_in(struct collector *collector, const char *folder, const char *name)
{
    const char *path = *folder ? ce_format(collector->arena, "%s/%s", folder, name) : name;
    for (const char *end = path + strlen(path) - strlen(name); *end;) {
        end += strspn(end, "/");
        end += strcspn(end, "/");
        const char *part = ce_copy_bytes(collector->arena, path, (size_t)(end - path));
        const struct ce_place *place = ce_view_find(&collector->view, part);
        if (*end && place->stat.type == CE_FOLDER)
            continue;
        bool found = !*end && place->stat.type != CE_ABSENT && place->stat.type != CE_FOLDER;
        add_input(collector, part, &place->stat, found);
        collector->lacks_recent_name |= place->may_have_vanished;
        return found;
    }
    return false;
}

/* Repeats the preprocessor's search. `first` is the includer's folder for a name in quotes, and
 * otherwise NULL. An exhaustive search goes on past a find, as #include_next may. */
static void search(struct collector *collector, const char *first, const char *name,
                   bool exhaustive)
{
    const struct ce_host_report *report = &collector->toolchain->report;
    const char *id =
        ce_format(collector->arena, "%d%s\n%s", exhaustive, first ? first : "\n", name);
    if (ce_map_add(&collector->searches, id, ""))
        return;
    if (ce_os_is_absolute(name)) {
        look_in(collector, "", name);
        return;
    }
    bool found = first && look_in(collector, first, name);
    for (size_t i = first || exhaustive ? 0 : report->quote_folders;
         i < report->header_folders.count && (exhaustive || !found); i++)
        found = look_in(collector, report->header_folders.items[i], name);
}

/* A macro from the command line can use the date or __has_include like any other. */
static void take_prelude(struct collector *collector, const struct ce_host_prelude prelude)
{
    CE_EACH (header, &prelude.headers)
        search(collector, "", *header, false);
    CE_EACH (each, &prelude.macros) {
        const char *macro = *each;
        size_t size = strcspn(macro, "=");
        ce_conditions_add(collector->arena, &collector->conditions,
                          ce_format(collector->arena, "#define %.*s %s", (int)size, macro,
                                    macro[size] ? macro + size + 1 : ""));
    }
}

/* What is in the scratch folder includes no header from there, so that folder is passed over. */
static void take_pass(struct collector *collector, const char *scratch,
                      const struct ce_preprocessed *pass)
{
    struct ce_arena *arena = collector->arena;
    CE_EACH (include, &pass->includes) {
        const char *first = include->includer ? ce_path_parent(arena, include->includer) : NULL;
        bool in_scratch = first && ce_equal(first, scratch);
        search(collector, in_scratch ? NULL : first, include->name, include->is_next || in_scratch);
    }
    /* The searches have found nearly all of these, though some under another spelling. */
    CE_EACH (header, &pass->headers) {
        const struct ce_stat *stat = &ce_view_find(&collector->view, header->path)->stat;
        const char *inode = ce_inode_name(arena, stat);
        if (!ce_map_get(&collector->read_inodes, inode))
            add_input(collector, header->path, stat, true);
        if (header->is_system)
            ce_map_add(&collector->system_inodes, inode, "");
    }
}

/* Returns the folders of the files that were read, as they were reached and as they really are. */
static struct ce_strings includers_folders(struct collector *collector)
{
    struct ce_strings folders = {0};
    struct ce_map seen = {0};
    CE_EACH (input, &collector->collection->inputs) {
        const char *real = ce_view_find(&collector->view, input->path)->real;
        const char *paths[] = {input->path, input->is_system_header ? real : input->path};
        for (size_t i = 0; input->is_read && i < CE_COUNT(paths); i++) {
            const char *folder = ce_path_parent(collector->arena, paths[i]);
            bool is_reported = !i || strlen(real) < strlen(input->path);
            if (is_reported && !ce_map_add(&seen, folder, ""))
                CE_PUSH(collector->arena, &folders, folder);
        }
    }
    ce_map_free(&seen);
    return folders;
}

/* A name in quotes is looked for beside the file that evaluates the condition, which a macro can
 * make any file. */
static bool take_conditions(struct collector *collector)
{
    struct ce_strings operands = {0};
    if (!ce_conditions_headers(collector->arena, &collector->conditions, &operands))
        return false;
    const struct ce_strings folders = includers_folders(collector);
    /* Until here, a header that had vanished was one that a pass reported, and so a failure. */
    collector->lacks_recent_name = false;
    CE_EACH (operand, &operands) {
        const char *name = *operand + 1;
        collector->collection->binding |= ce_roots_shown(collector->roots, name);
        search(collector, NULL, name, true);
        for (size_t i = 0; **operand == '"' && !ce_os_is_absolute(name) && i < folders.count; i++)
            look_in(collector, folders.items[i], name);
    }
    return true;
}

/* One that the compiler has listed must be a folder, or else it has vanished since. */
static void take_search_folders(struct collector *collector, const struct ce_strings *folders,
                                bool are_listed)
{
    CE_EACH (folder, folders) {
        enum ce_file_type type = ce_view_find(&collector->view, *folder)->stat.type;
        CE_PUSH(collector->arena, &collector->collection->inputs,
                (struct ce_input){.path = *folder,
                                  .type = are_listed ? CE_FOLDER : type,
                                  .is_search_folder = true,
                                  .program = ""});
    }
}

static void take_files(struct collector *collector, const struct ce_graph *graph,
                       const struct ce_preprocessed *passes)
{
    const struct ce_job *job = graph->job;
    const struct ce_host_report *report = &collector->toolchain->report;
    const char *source = job->call.source;
    add_input(collector, source, &ce_view_find(&collector->view, source)->stat, true);
    take_search_folders(collector, &report->header_folders, true);
    take_search_folders(collector, &report->dropped_folders, false);
    if (report->implicit_header)
        search(collector, NULL, report->implicit_header, false);
    for (size_t i = 0; i < graph->actions.count; i++) {
        if (graph->actions.items[i].tool != CE_TOOL_PREPROCESSOR)
            continue;
        take_prelude(collector, job->host->prelude(job->arena, &graph->actions.items[i]));
        take_pass(collector, graph->scratch, &passes[i]);
    }
    take_pass(collector, graph->scratch, &collector->toolchain->stub_headers);
    CE_EACH (input, &collector->collection->inputs) {
        const struct ce_stat *stat = &ce_view_find(&collector->view, input->path)->stat;
        input->is_system_header = input->is_read && ce_map_get(&collector->system_inodes,
                                                               ce_inode_name(job->arena, stat));
    }
}

bool ce_inputs_collect(const struct ce_graph *graph, const struct ce_toolchain *toolchain,
                       const struct ce_preprocessed *passes, int64_t since,
                       struct ce_collection *collection, struct ce_error *err)
{
    const struct ce_job *job = graph->job;
    *collection =
        (struct ce_collection){.inputs.program_folders = toolchain->files.program_folders};
    struct ce_inputs *inputs = &collection->inputs;
    struct collector collector = {.arena = job->arena,
                                  .roots = &job->roots,
                                  .toolchain = toolchain,
                                  .collection = collection,
                                  .view = {job->arena, job->folder, since, {0}}};
    take_files(&collector, graph, passes);
    bool decided = take_conditions(&collector);
    CE_EACH (file, &toolchain->files)
        CE_PUSH(job->arena, inputs, *file);
    inputs->layout = ce_inputs_layout(job, &collector.view, inputs);
    ce_view_free(&collector.view);
    ce_map_free(&collector.paths);
    ce_map_free(&collector.searches);
    ce_map_free(&collector.read_inodes);
    ce_map_free(&collector.system_inodes);
    if (toolchain->is_wrapped)
        return ce_fail(err, CE_UNSUPPORTED, "nvcc or the host compiler is a wrapper");
    if (job->call.depends_on_machine)
        return ce_fail(err, CE_UNSUPPORTED, "an option asks about this machine's hardware");
    if (collector.failed)
        return ce_fail(err, CE_UNSUPPORTED, "a header is not a text file that can be read");
    if (!decided)
        return ce_fail(err, CE_UNSUPPORTED,
                       "the source uses __DATE__, __TIME__, #embed or a computed __has_include");
    /* The files have been read by now, so this second look shows whether they stayed still. */
    struct ce_view view = {job->arena, job->folder, since, {0}};
    bool is_still = ce_inputs_fingerprint(job, &view, inputs, &collection->fingerprint);
    collection->fingerprint.may_have_moved |= collector.lacks_recent_name;
    ce_view_free(&view);
    return is_still || ce_fail(err, CE_FAILED, "a file changed during the compile");
}
