#include "collect.h"

#include "compile/source/conditions.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/map.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "state.h"

#include <assert.h>

struct collector {
    struct ce_arena *arena;
    const struct ce_roots *roots;
    const struct ce_toolchain *toolchain;
    struct ce_inputs *inputs;
    struct ce_map stats;    /* It leads from a path to its struct ce_stat. */
    struct ce_map searches; /* It holds the searches that have been made. */
    struct ce_map read_paths;
    struct ce_map read_inodes; /* It leads to the first path by which each file was read. */
    struct ce_conditions conditions;
    /* A header was found by a path that moves with the call, but is reported by one that does not.
     */
    bool names_place;
    bool failed; /* A file could not be read. */
};

/* `is_new` says whether this is the first time that the path is looked at. */
static const struct ce_stat *inspect(struct collector *collector, const char *path, bool *is_new)
{
    struct ce_stat *stat = ce_map_get(&collector->stats, path);
    struct ce_error err;
    *is_new = !stat;
    if (stat)
        return stat;
    stat = CE_NEW(collector->arena, struct ce_stat, 1);
    if (!ce_os_stat_target(path, stat, &err))
        *stat = (struct ce_stat){.type = CE_ABSENT};
    ce_map_add(&collector->stats, path, stat);
    return stat;
}

static void add_name(struct collector *collector, const char *path, enum ce_file_type type)
{
    CE_PUSH(collector->arena, collector->inputs,
            (struct ce_input){.path = path, .type = type, .program = ""});
}

static const char *inode_name(const struct collector *collector, const struct ce_stat *stat)
{
    return ce_format(collector->arena, "%ju %ju", (uintmax_t)stat->device, (uintmax_t)stat->inode);
}

static void add_file(struct collector *collector, const char *path, const struct ce_stat *stat)
{
    if (ce_map_add(&collector->read_paths, path, ""))
        return;
    struct ce_buf bytes = {0};
    struct ce_error err;
    if (stat->type != CE_REGULAR || !ce_read_file(path, CE_PREPROCESSED_LIMIT, &bytes, &err) ||
        strlen(ce_buf_text(&bytes)) != bytes.size)
        collector->failed = true;
    const struct ce_input input = {path, CE_REGULAR, true,
                                   ce_sha256_of(ce_buf_text(&bytes), bytes.size), ""};
    CE_PUSH(collector->arena, collector->inputs, input);
    if (!ce_map_add(&collector->read_inodes, inode_name(collector, stat), path))
        ce_conditions_add(collector->arena, &collector->conditions, ce_buf_text(&bytes));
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
        bool is_new;
        const struct ce_stat *stat = inspect(collector, part, &is_new);
        if (*end && stat->type == CE_FOLDER)
            continue;
        if (!*end && stat->type != CE_ABSENT && stat->type != CE_FOLDER) {
            add_file(collector, part, stat);
            return true;
        }
        if (is_new || stat->type != CE_ABSENT)
            add_name(collector, part, stat->type);
        break;
    }
    return false;
}

/* Repeats the preprocessor's search. `first` is the includer's folder for a name in quotes, and
 * otherwise NULL. An exhaustive search goes on past a find, as #include_next may. */
static void search(struct collector *collector, const char *first, const char *name,
                   bool exhaustive)
{
    const struct ce_toolchain *toolchain = collector->toolchain;
    const char *id =
        ce_format(collector->arena, "%d%s\n%s", exhaustive, first ? first : "\n", name);
    if (ce_map_add(&collector->searches, id, ""))
        return;
    if (ce_os_is_absolute(name)) {
        look_in(collector, "", name);
        return;
    }
    bool found = first && look_in(collector, first, name);
    for (size_t i = first || exhaustive ? 0 : toolchain->quote_folders;
         i < toolchain->header_folders.count && (exhaustive || !found); i++)
        found = look_in(collector, toolchain->header_folders.items[i], name);
}

/* A macro from the command line can use the date or __has_include like any other. */
static void take_command(struct collector *collector, const struct ce_step *step)
{
    for (size_t i = 1; i < step->words.count; i++) {
        const char *option = step->words.items[i - 1], *word = step->words.items[i];
        assert(option && word);
        const char *macro = ce_equal(option, "-D") ? word : ce_after(word, "-D");
        if (ce_equal(option, "-include"))
            search(collector, "", word, false);
        if (macro)
            ce_conditions_add(collector->arena, &collector->conditions,
                              ce_format(collector->arena, "#define %s",
                                        ce_replace(collector->arena, macro, "=", " ")));
    }
}

static bool moves_with_call(const struct collector *collector, const char *path)
{
    return !ce_os_is_absolute(path) || ce_roots_find(collector->roots, path);
}

static void take_pass(struct collector *collector, const struct ce_preprocessed *pass)
{
    bool is_new;
    CE_EACH (include, &pass->includes)
        search(collector,
               include->includer ? ce_path_parent(collector->arena, include->includer) : NULL,
               include->name, include->is_next);
    /* The searches have found nearly all of these, though some under another spelling. */
    CE_EACH (header, &pass->headers) {
        const struct ce_stat *stat = inspect(collector, header->path, &is_new);
        const char *searched = ce_map_get(&collector->read_inodes, inode_name(collector, stat));
        if (!searched)
            add_file(collector, header->path, stat);
        else if (moves_with_call(collector, searched) && !moves_with_call(collector, header->path))
            collector->names_place = true;
    }
}

/* A name in quotes is looked for beside the file that evaluates the condition, which a macro can
 * make any file. */
static bool take_conditions(struct collector *collector)
{
    struct ce_strings operands = {0}, folders = {0};
    if (!ce_conditions_headers(collector->arena, &collector->conditions, &operands))
        return false;
    CE_EACH (input, collector->inputs)
        if (input->is_read)
            ce_strings_add_once(collector->arena, &folders,
                                ce_path_parent(collector->arena, input->path));
    CE_EACH (operand, &operands) {
        search(collector, NULL, *operand + 1, true);
        for (size_t i = 0; **operand == '"' && i < folders.count; i++)
            look_in(collector, folders.items[i], *operand + 1);
    }
    return true;
}

bool ce_inputs_collect(const struct ce_job *job, const struct ce_plan *plan,
                       const struct ce_toolchain *toolchain, const struct ce_preprocessed *passes,
                       struct ce_direct_entry *entry, struct ce_error *err)
{
    if (toolchain->is_wrapped)
        return ce_fail(err, CE_UNSUPPORTED, "nvcc or the host compiler is a wrapper");
    if (job->call.depends_on_machine)
        return ce_fail(err, CE_UNSUPPORTED, "an option asks about this machine's hardware");
    struct ce_inputs *inputs = &entry->inputs;
    *inputs = (struct ce_inputs){.program_folders = toolchain->files.program_folders};
    struct collector collector = {
        .arena = job->arena, .roots = &job->roots, .toolchain = toolchain, .inputs = inputs};
    bool is_new;
    add_file(&collector, job->call.source, inspect(&collector, job->call.source, &is_new));
    CE_EACH (folder, &toolchain->missing_folders)
        add_name(&collector, *folder, CE_ABSENT);
    /* GCC includes this header of its own accord. */
    search(&collector, NULL, "stdc-predef.h", false);
    for (size_t i = 0; i < plan->steps.count; i++) {
        if (plan->steps.items[i].tool != CE_TOOL_PREPROCESSOR)
            continue;
        take_command(&collector, &plan->steps.items[i]);
        take_pass(&collector, &passes[i]);
    }
    bool decided = take_conditions(&collector);
    entry->binding = collector.names_place ? CE_BOUND_TO_ALL_PATHS : CE_BOUND_TO_NOTHING;
    CE_EACH (file, &toolchain->files)
        CE_PUSH(job->arena, inputs, *file);
    inputs->twins = ce_inputs_twins(job, inputs);
    ce_map_free(&collector.stats);
    ce_map_free(&collector.searches);
    ce_map_free(&collector.read_paths);
    ce_map_free(&collector.read_inodes);
    if (collector.failed)
        return ce_fail(err, CE_UNSUPPORTED, "a header is not a text file that can be read");
    return decided || ce_fail(err, CE_UNSUPPORTED,
                              "the source uses the date, the time, #embed or a computed "
                              "__has_include");
}
