#include "location.h"

#include "cache/repo/index.h"
#include "cache/repo/repo.h"
#include "cudaenv/base/encoding.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "patterns.h"
#include "stat_cache.h"

#define BLOCK_SIZE 4096
#define SEGMENT_SIZE 56
#define TAG_SIZE 16

/* The files of one kind name the same paths, so a few of each, and the start of each, will do. */
#define FILES_PER_KIND 8
#define PROGRAMS_LIMIT 16
#define BYTES_PER_FILE CE_MIB
#define LABEL_LIMIT 1000
/* This label says that the build files were searched, and name no path of the location. */
#define MOVABLE "movable"
/* The index has one value of this name. For each build file that was restored elsewhere, it holds
 * the file's path, the old path that the file names, and the path in its place, newest first. */
#define MOVES "moved builds"
#define MOVES_LIMIT (256 * CE_KIB)

enum {
    SEGMENT_LOAD = 1,
    SEGMENT_DYNAMIC = 2,
    TAG_NEEDED = 1,
    TAG_STRINGS = 5,
    TAG_RPATH = 15,
    TAG_RUNPATH = 29,
};

struct block {
    unsigned char bytes[BLOCK_SIZE + 1];
    size_t size;
};

static void read_block(const struct ce_file *file, uint64_t at, struct block *block)
{
    struct ce_error ignored;
    if (at > INT64_MAX - BLOCK_SIZE ||
        !ce_os_read(file, at, block->bytes, BLOCK_SIZE, &block->size, &ignored))
        block->size = 0;
    block->bytes[block->size] = '\0';
}

/* Reads a little-endian number, which is 0 past the end. */
static uint64_t number_at(const struct block *block, uint64_t at, size_t size)
{
    uint64_t number = 0;
    for (size_t i = at <= block->size && size <= block->size - at ? size : 0; i--;)
        number = number << 8 | block->bytes[at + i];
    return number;
}

/* Returns the offset in the file of the first segment of this type, or for SEGMENT_LOAD that of the
 * address. It is 0 where there is none. */
static uint64_t find_offset(const struct block *head, unsigned type, uint64_t address)
{
    uint64_t at = number_at(head, 32, 8);
    for (uint64_t left = number_at(head, 56, 2); left-- && at < head->size; at += SEGMENT_SIZE) {
        uint64_t offset = number_at(head, at + 8, 8), start = number_at(head, at + 16, 8);
        if (number_at(head, at, 4) != type)
            continue;
        if (type != SEGMENT_LOAD)
            return offset;
        if (address >= start && address - start < number_at(head, at + 32, 8))
            return offset + (address - start);
    }
    return 0;
}

static void add_dynamic_paths(const struct ce_file *file, const struct block *head,
                              struct ce_buf *lines)
{
    uint64_t dynamic = find_offset(head, SEGMENT_DYNAMIC, 0), strings = 0, tag;
    struct block tags, text;
    if (!dynamic)
        return;
    read_block(file, dynamic, &tags);
    for (size_t at = 0; (tag = number_at(&tags, at, 8)); at += TAG_SIZE)
        if (tag == TAG_STRINGS)
            strings = find_offset(head, SEGMENT_LOAD, number_at(&tags, at + 8, 8));
    for (size_t at = 0; strings && (tag = number_at(&tags, at, 8)); at += TAG_SIZE) {
        if (tag != TAG_NEEDED && tag != TAG_RPATH && tag != TAG_RUNPATH)
            continue;
        read_block(file, strings + number_at(&tags, at + 8, 8), &text);
        ce_buf_format(lines, "%s\n", (const char *)text.bytes);
    }
}

/* Returns, a line each, the run paths and needed libraries of a 64-bit ELF file, or the start of a
 * script. Paths in messages and in debug information are left out, since they change no result. For
 * any other file, or one that cannot be read, it returns "". */
static const char *executable_paths(struct ce_arena *arena, const char *path)
{
    struct ce_error ignored;
    struct ce_buf lines = {0};
    struct ce_file file;
    struct block head;
    if (!ce_os_open(path, CE_OPEN_READ, &file, &ignored))
        return "";
    read_block(&file, 0, &head);
    if (ce_after((const char *)head.bytes, "#!"))
        ce_buf_add(&lines, (const char *)head.bytes);
    else if (ce_after((const char *)head.bytes, "\177ELF\2\1"))
        add_dynamic_paths(&file, &head, &lines);
    ce_os_close_quietly(&file);
    return ce_buf_finish(&lines, arena);
}

static const char *const build_file_globs[] = {"CMakeCache.txt", "build.ninja", "config.status",
                                               "*.d"};

static const struct {
    const char *label;
    const char *phrase;
} kinds[CE_LOCATION_KINDS] = {
    [CE_LOCATION_FOLDER] = {"folder", "in"},
    [CE_LOCATION_TOOLKIT] = {"toolkit", "with the toolkit"},
    [CE_LOCATION_HOME] = {"home", "with a toolkit of the cudaenv home"},
};

struct ce_location ce_location_here(const struct ce_context *context,
                                    const struct ce_cache_paths *where, const char *folder)
{
    return (struct ce_location){{[CE_LOCATION_FOLDER] = folder,
                                 [CE_LOCATION_TOOLKIT] = where->toolkit,
                                 [CE_LOCATION_HOME] = context->home}};
}

struct ce_location ce_location_in_labels(const struct ce_attributes *labels)
{
    struct ce_location location = {0};
    for (size_t i = 0; i < CE_LOCATION_KINDS; i++) {
        const struct ce_attribute *label = ce_attribute_find(labels, kinds[i].label);
        if (label && ce_os_is_absolute(label->value))
            location.paths[i] = label->value;
    }
    return location;
}

/* Returns the index of the glob that the node matches, or the number of globs. */
static size_t kind_of_build_file(const struct ce_node *node)
{
    size_t i = node->kind == CE_NODE_FILE ? 0 : CE_COUNT(build_file_globs);
    while (i < CE_COUNT(build_file_globs) &&
           !ce_glob_matches(build_file_globs[i], ce_path_name(node->name)))
        i++;
    return i;
}

static struct ce_strings build_files_in(struct ce_arena *arena, const struct ce_tree *tree)
{
    size_t counts[CE_COUNT(build_file_globs)] = {0};
    struct ce_strings paths = {0};
    CE_EACH (node, tree) {
        size_t kind = kind_of_build_file(node);
        if (kind < CE_COUNT(build_file_globs) && counts[kind]++ < FILES_PER_KIND)
            CE_PUSH(arena, &paths, node->path);
    }
    return paths;
}

struct ce_location ce_location_of_entry(const struct ce_entry *entry)
{
    struct ce_location location = ce_location_in_labels(&entry->info.labels);
    if (entry->info.labels.count || !ce_os_is_absolute(entry->folder))
        return location;
    CE_EACH (node, &entry->tree)
        if (ce_equal(node->name, "CMakeCache.txt"))
            location.paths[CE_LOCATION_FOLDER] = entry->folder;
    return location;
}

struct ce_location ce_location_of_archive(struct ce_arena *arena, const struct ce_tree *tree,
                                          const char *unpacked)
{
    const char *setting = "\nCMAKE_CACHEFILE_DIR:INTERNAL=";
    struct ce_strings files = build_files_in(arena, tree);
    struct ce_location location = {0};
    struct ce_error ignored;
    CE_EACH (file, &files) {
        const char *text, *member = ce_path_parent(arena, *file + strlen(unpacked));
        if (!ce_read_text(arena, *file, BYTES_PER_FILE, &text, &ignored) ||
            !(text = strstr(text, setting)))
            continue;
        text += strlen(setting);
        const char *built_in = ce_copy_bytes(arena, text, strcspn(text, "\r\n"));
        size_t member_size = ce_ends_with(built_in, member) ? strlen(member) : 0;
        location.paths[CE_LOCATION_FOLDER] =
            ce_copy_bytes(arena, built_in, strlen(built_in) - member_size);
    }
    return location;
}

static bool same_place(struct ce_arena *arena, const char *a, const char *b)
{
    return ce_equal(a, b) || ce_equal(ce_os_fold_name(arena, ce_resolve_path(arena, a)),
                                      ce_os_fold_name(arena, ce_resolve_path(arena, b)));
}

/* The home matters only as the way to a toolkit, so it does not count where both toolkits are
 * known. */
static bool differs(struct ce_arena *arena, const struct ce_location *then,
                    const struct ce_location *now, size_t kind)
{
    if (kind == CE_LOCATION_HOME && then->paths[CE_LOCATION_TOOLKIT] &&
        now->paths[CE_LOCATION_TOOLKIT])
        return false;
    return then->paths[kind] && now->paths[kind] &&
           !same_place(arena, then->paths[kind], now->paths[kind]);
}

const char *ce_location_difference(struct ce_arena *arena, const struct ce_location *then,
                                   const struct ce_location *now)
{
    for (size_t i = 0; i < CE_LOCATION_KINDS; i++)
        if (differs(arena, then, now, i))
            return ce_format(arena, "it was built %s %s, and here that is %s", kinds[i].phrase,
                             then->paths[i], now->paths[i]);
    return NULL;
}

bool ce_location_is_in_use(struct ce_arena *arena, const struct ce_location *then,
                           const struct ce_location *now)
{
    for (size_t i = 0; i < CE_LOCATION_KINDS; i++)
        if (differs(arena, then, now, i) && ce_type_of(then->paths[i]) != CE_ABSENT)
            return true;
    return false;
}

static bool starts_with_path(const char *text, const char *path)
{
    const char *rest = ce_after(text, path);
    return rest && strchr("/\\ \t\r\n\"':;", *rest);
}

/* Whether the text names `path` or something below it, other than as the start of `unless`. */
static bool names_path(struct ce_arena *arena, const char *text, const char *path,
                       const char *unless)
{
    if (!path || !*ce_path_name(path))
        return false;
    path = ce_os_fold_name(arena, path);
    unless = unless && strlen(unless) > strlen(path) ? ce_os_fold_name(arena, unless) : NULL;
    for (const char *at = text; (at = strstr(at, path)); at++)
        if (starts_with_path(at, path) && !(unless && starts_with_path(at, unless)))
            return true;
    return false;
}

struct move {
    const char *file;
    const char *then;
    const char *now;
};

struct moves {
    CE_VECTOR(struct move);
};

static struct moves load_moves(struct ce_cache *cache)
{
    struct moves moves = {0};
    struct ce_buf bytes = {0};
    ce_index_load(ce_cache_notes(cache), MOVES, &bytes);
    struct ce_cursor cursor = ce_cursor_over_checksummed(bytes.data, bytes.size);
    while (!cursor.bad && ce_cursor_left(&cursor)) {
        struct move move = {.file = ce_take_text(&cursor, cache->arena, SIZE_MAX)};
        move.then = ce_take_text(&cursor, cache->arena, SIZE_MAX);
        move.now = ce_take_text(&cursor, cache->arena, SIZE_MAX);
        CE_PUSH(cache->arena, &moves, move);
    }
    ce_buf_free(&bytes);
    return moves;
}

static void put_move(struct ce_buf *bytes, struct move move)
{
    ce_put_text(bytes, move.file);
    ce_put_text(bytes, move.then);
    ce_put_text(bytes, move.now);
}

void ce_location_note_move(struct ce_cache *cache, const struct ce_tree *tree,
                           const struct ce_location *then, const struct ce_location *now)
{
    struct ce_strings files = build_files_in(cache->arena, tree);
    struct ce_buf bytes = {0};
    for (size_t i = 0; i < CE_LOCATION_KINDS; i++)
        if (differs(cache->arena, then, now, i))
            CE_EACH (file, &files)
                put_move(&bytes, (struct move){*file, then->paths[i], now->paths[i]});
    ce_index_begin(ce_cache_notes(cache), true);
    struct moves earlier = load_moves(cache);
    CE_EACH (move, &earlier)
        if (bytes.size < MOVES_LIMIT && !ce_strings_has(&files, move->file))
            put_move(&bytes, *move);
    ce_put_checksum(&bytes);
    ce_index_store(ce_cache_notes(cache), MOVES, &bytes);
    ce_index_end(ce_cache_notes(cache));
    ce_buf_free(&bytes);
}

/* A user who has gone back to the old toolkit has undone the move. */
static bool check_not_moved(struct ce_arena *arena, const struct moves *moves,
                            const struct ce_location *here, const char *file, const char *text,
                            struct ce_error *err)
{
    CE_EACH (move, moves) {
        bool stands = ce_equal(move->file, file);
        for (size_t i = 0; stands && i < CE_LOCATION_KINDS; i++)
            stands = !here->paths[i] || !same_place(arena, move->then, here->paths[i]);
        if (!stands || !names_path(arena, text, move->then, move->now))
            continue;
        ce_error_set(
            err, CE_FAILED,
            "%s was restored from a build at other paths and still names %s, so a build on "
            "it does not use %s",
            file, move->then, move->now);
        return ce_hint(err, "remove that build folder, and build again");
    }
    return true;
}

/* CMake keeps the working directory as the shell spelled it, links and all. */
static void find_named_paths(struct ce_arena *arena, const char *text,
                             const struct ce_location *here, struct ce_location *named)
{
    const char *shells = ce_os_variable("PWD");
    for (size_t i = 0; i < CE_LOCATION_KINDS; i++)
        if (names_path(arena, text, here->paths[i], NULL))
            named->paths[i] = here->paths[i];
    if (here->paths[CE_LOCATION_FOLDER] && !named->paths[CE_LOCATION_FOLDER] && shells &&
        ce_os_is_absolute(shells) && same_place(arena, shells, here->paths[CE_LOCATION_FOLDER]) &&
        names_path(arena, text, shells, NULL))
        named->paths[CE_LOCATION_FOLDER] = shells;
}

/* Returns the paths in which the tree's programs and links find things. */
static const char *paths_in_use(struct ce_arena *arena, const struct ce_tree *tree)
{
    struct ce_buf lines = {0};
    unsigned programs = 0;
    CE_EACH (node, tree) {
        if (node->target && ce_os_is_absolute(node->target))
            ce_buf_format(&lines, "%s\n", node->target);
        else if (node->kind == CE_NODE_FILE && node->mode & 0100 && programs++ < PROGRAMS_LIMIT)
            ce_buf_format(&lines, "%s\n", executable_paths(arena, node->path));
    }
    return ce_os_fold_name(arena, ce_buf_finish(&lines, arena));
}

static void add_labels(struct ce_arena *arena, const struct ce_location *named,
                       struct ce_attributes *labels)
{
    for (size_t i = 0; i < CE_LOCATION_KINDS; i++)
        if (named->paths[i])
            CE_PUSH(arena, labels,
                    (struct ce_attribute){kinds[i].label, named->paths[i],
                                          CE_MIN(strlen(named->paths[i]), LABEL_LIMIT)});
}

bool ce_location_record(struct ce_cache *cache, const struct ce_location *here,
                        const struct ce_tree *tree, struct ce_attributes *labels,
                        struct ce_error *err)
{
    struct ce_strings files = build_files_in(cache->arena, tree);
    struct ce_location named = {0};
    struct moves moves = files.count ? load_moves(cache) : (struct moves){0};
    bool ok = true;
    for (size_t i = 0; ok && i < files.count; i++) {
        struct ce_arena scratch = {0};
        struct ce_buf bytes = {0};
        ok = ce_read_range(files.items[i], 0, BYTES_PER_FILE, &bytes, err);
        const char *text = ce_os_fold_name(&scratch, ce_buf_finish(&bytes, &scratch));
        ok = ok && check_not_moved(&scratch, &moves, here, files.items[i], text, err);
        find_named_paths(&scratch, text, here, &named);
        ce_arena_free(&scratch);
    }
    struct ce_location checkout = {{[CE_LOCATION_FOLDER] = here->paths[CE_LOCATION_FOLDER]}};
    if (!named.paths[CE_LOCATION_FOLDER])
        find_named_paths(cache->arena, paths_in_use(cache->arena, tree), &checkout, &named);
    size_t labels_before = labels->count;
    add_labels(cache->arena, &named, labels);
    if (files.count && labels->count == labels_before)
        CE_PUSH(cache->arena, labels, (struct ce_attribute){MOVABLE, "", 0});
    return ok;
}
