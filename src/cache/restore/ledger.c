/* The note has the makers as they are in memory, the files and the sources, each list after its
 * length, and then a checksum. A path is the length that it shares with the one before, and the
 * rest. */
#include "ledger.h"

#include "cache/key/key.h"
#include "cache/repo/index.h"
#include "cache/repo/repo.h"
#include "cache/tree/patterns.h"
#include "cache/tree/scan.h"
#include "cache/tree/stat_cache.h"
#include "cudaenv/base/crypto.h"
#include "cudaenv/base/encoding.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#define MATCHES(globs, name) matches(globs, CE_COUNT(globs), name)
#define HAS_PART(globs, name) has_part(globs, CE_COUNT(globs), name)

/* This empties the buffer for its next use. */
static uint64_t id_of(struct ce_buf *bytes)
{
    struct ce_digest digest = ce_sha256_of(ce_buf_text(bytes), bytes->size);
    uint64_t id;
    memcpy(&id, digest.bytes, sizeof id);
    ce_buf_truncate(bytes, 0);
    return id;
}

struct ce_maker ce_maker_of(struct ce_arena *arena, const struct ce_run_facts *run,
                            const struct ce_sources *sources)
{
    const struct ce_key *key = run->key;
    struct ce_digest command = ce_command_digest(run->command), files = ce_key_files_digest(key);
    struct ce_digest inputs = ce_inputs_digest(run->inputs);
    struct ce_digest flags = ce_parts_flags_digest(&key->parts, run->inputs->count);
    struct ce_buf bytes = {0};
    struct ce_maker maker = {0};
    ce_put_text(&bytes, key->text);
    maker.key = id_of(&bytes);
    ce_put_text(&bytes, key->template);
    maker.template = id_of(&bytes);
    ce_put_digest(&bytes, &command);
    maker.command = id_of(&bytes);
    ce_put_text(&bytes, key->template);
    ce_put_digest(&bytes, &files);
    ce_put_digest(&bytes, &inputs);
    maker.sources = id_of(&bytes);
    const char *text = ce_key_setting_text(arena, key->text, &key->parts);
    ce_put_digest(&bytes, &flags);
    ce_put_text(&bytes, key->toolkit ? key->toolkit : "");
    CE_EACH (part, &key->parts)
        if (ce_part_kind(part) == CE_PART_TOOL)
            ce_put_text(&bytes, part->value);
    maker.tools = id_of(&bytes);
    ce_put_number(&bytes, maker.tools);
    ce_put_digest(&bytes, &command);
    ce_put_number(&bytes, ce_scripts_digest(arena, sources, run->command));
    ce_put_text(&bytes, text ? text : "");
    maker.setting = id_of(&bytes);
    ce_buf_free(&bytes);
    return maker;
}

bool ce_same_step(const struct ce_maker *a, const struct ce_maker *b)
{
    return a->command == b->command || a->template == b->template;
}

static void put_path(struct ce_buf *bytes, const char **previous, const char *path)
{
    size_t shared = 0;
    while (path[shared] && path[shared] == (*previous)[shared])
        shared++;
    ce_put_number(bytes, shared);
    ce_put_text(bytes, path + shared);
    *previous = path;
}

static const char *take_path(struct ce_cursor *cursor, struct ce_arena *arena,
                             const char **previous)
{
    size_t shared = ce_take_number(cursor, strlen(*previous));
    size_t size = ce_take_number(cursor, ce_cursor_left(cursor));
    const void *rest = ce_take_bytes(cursor, size);
    char *path = ce_alloc(arena, shared + size + 1, 1);
    memcpy(path, *previous, shared);
    if (rest)
        memcpy(path + shared, rest, size);
    return *previous = path;
}

static bool decode(struct ce_ledger *ledger)
{
    struct ce_arena *arena = ledger->cache->arena;
    struct ce_cursor cursor = ce_cursor_over_checksummed(ledger->stored.data, ledger->stored.size);
    const char *previous = "";
    for (uint64_t count = ce_take_number(&cursor, UINT32_MAX); count-- && !cursor.bad;) {
        struct ce_maker maker = {0};
        ce_take_into(&cursor, &maker, sizeof maker);
        CE_PUSH(arena, &ledger->makers, maker);
    }
    if (!ledger->makers.count)
        return false;
    for (uint64_t count = ce_take_number(&cursor, UINT32_MAX); count-- && !cursor.bad;) {
        struct ce_ledger_file file = {.path = take_path(&cursor, arena, &previous)};
        file.size = ce_take_number(&cursor, UINT64_MAX);
        file.modified = ce_take_signed(&cursor);
        file.maker = (uint32_t)ce_take_number(&cursor, ledger->makers.count - 1);
        file.created = ce_take_number(&cursor, 1);
        CE_PUSH(arena, &ledger->files, file);
    }
    for (uint64_t count = ce_take_number(&cursor, UINT32_MAX); count-- && !cursor.bad;) {
        struct ce_source source = {.path = take_path(&cursor, arena, &previous)};
        ce_take_into(&cursor, &source.content, sizeof source.content);
        CE_PUSH(arena, &ledger->sources, source);
    }
    return !cursor.bad;
}

void ce_ledger_open(struct ce_cache *cache, const struct ce_patterns *paths,
                    struct ce_ledger *ledger)
{
    *ledger = (struct ce_ledger){.cache = cache,
                                 .name = ce_format(cache->arena, "ledger\n%s\n%s", paths->current,
                                                   ce_scope_of(cache->arena, paths))};
    ce_index_load(ce_cache_notes(cache), ledger->name, &ledger->stored);
    if (!decode(ledger))
        ledger->makers.count = ledger->files.count = ledger->sources.count = 0;
    CE_EACH (file, &ledger->files)
        ce_map_add(&ledger->by_path, file->path, file);
}

void ce_ledger_close(struct ce_ledger *ledger)
{
    ce_map_free(&ledger->by_path);
    ce_sources_free(&ledger->sources);
    ce_buf_free(&ledger->stored);
}

const struct ce_ledger_file *ce_ledger_find(const struct ce_ledger *ledger, const char *path)
{
    return ce_map_get(&ledger->by_path, path);
}

const struct ce_ledger_file *ce_ledger_find_untouched(const struct ce_ledger *ledger,
                                                      const char *path,
                                                      const struct ce_file_state *state,
                                                      bool is_folder)
{
    const struct ce_ledger_file *file = ce_ledger_find(ledger, path);
    if (!file || !file->created)
        return NULL;
    return is_folder || ce_ledger_describes(file, state) ? file : NULL;
}

bool ce_ledger_describes(const struct ce_ledger_file *file, const struct ce_file_state *state)
{
    return file->size == state->size &&
           file->modified / ce_os_traits.time_grain == state->modified / ce_os_traits.time_grain;
}

/* Only the makers that still have a file are kept. This returns the new index of each. */
static uint32_t *put_makers(struct ce_buf *bytes, const struct ce_ledger *ledger,
                            const struct ce_ledger_update *update)
{
    uint32_t *numbers = CE_NEW(ledger->cache->arena, uint32_t, ledger->makers.count + 1), count = 1;
    struct ce_buf makers = {0};
    ce_buf_add_bytes(&makers, &update->maker, sizeof update->maker);
    CE_EACH (file, update) {
        if (!file->maker || numbers[file->maker])
            continue;
        numbers[file->maker] = count++;
        ce_buf_add_bytes(&makers, &ledger->makers.items[file->maker - 1], sizeof update->maker);
    }
    ce_put_number(bytes, count);
    ce_buf_add_bytes(bytes, makers.data, makers.size);
    ce_buf_free(&makers);
    return numbers;
}

void ce_ledger_store(const struct ce_ledger *ledger, const struct ce_ledger_update *update)
{
    struct ce_buf bytes = {0};
    const char *previous = "";
    const uint32_t *numbers = put_makers(&bytes, ledger, update);
    ce_put_number(&bytes, update->count);
    CE_EACH (file, update) {
        put_path(&bytes, &previous, file->path);
        ce_put_number(&bytes, file->size);
        ce_put_signed(&bytes, file->modified);
        ce_put_number(&bytes, numbers[file->maker]);
        ce_put_number(&bytes, file->created);
    }
    ce_put_number(&bytes, update->sources->count);
    CE_EACH (source, update->sources) {
        put_path(&bytes, &previous, source->path);
        ce_buf_add_bytes(&bytes, &source->content, sizeof source->content);
    }
    if (ledger->stored.size != bytes.size + sizeof(struct ce_digest) ||
        memcmp(ledger->stored.data, bytes.data, bytes.size) != 0) {
        ce_put_checksum(&bytes);
        ce_index_store(ce_cache_notes(ledger->cache), ledger->name, &bytes);
    }
    ce_buf_free(&bytes);
}

static bool matches(const char *const *globs, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (ce_glob_matches(globs[i], name))
            return true;
    return false;
}

/* Whether the file or one of the folders above it matches. */
static bool has_part(const char *const *globs, size_t count, const char *name)
{
    struct ce_buf part = {0};
    bool found = false;
    for (size_t size; *name && !found; name += size + (name[size] == '/')) {
        size = strcspn(name, "/");
        ce_buf_truncate(&part, 0);
        ce_buf_add_bytes(&part, name, size);
        found = matches(globs, count, ce_buf_text(&part));
    }
    ce_buf_free(&part);
    return found;
}

/* Of Meson's private files, cmd_line.txt has the options that the others follow from. */
static bool is_tool_log(const char *name)
{
    static const char *const logs[] = {"CMakeConfigureLog.yaml",
                                       "CMakeDetermineCompilerABI_*",
                                       "CompilerId*",
                                       "CMakeScratch",
                                       "CMakeTmp",
                                       ".cmake",
                                       "meson-logs",
                                       "meson-info",
                                       "meson-private",
                                       "config.log",
                                       "autom4te.cache",
                                       "__pycache__"};
    return HAS_PART(logs, name) && !ce_ends_with(name, "meson-private/cmd_line.txt");
}

/* The clones of FetchContent differ in their .git, and their files tell whether that matters. */
bool ce_is_log(const char *name)
{
    static const char *const logs[] = {"*.log", "*-log.txt"};
    static const char *const folders[] = {".git"};
    return MATCHES(logs, ce_path_name(name)) || HAS_PART(folders, name) || is_tool_log(name);
}

bool ce_is_tool_record(const char *name)
{
    static const char *const records[] = {"CMakeFiles", ".deps", ".ninja_log", ".ninja_deps"};
    static const char *const files[] = {"*.o", "*.obj", "*.o.d"};
    return MATCHES(files, ce_path_name(name)) || HAS_PART(records, name) || is_tool_log(name);
}

bool ce_is_configuration(const char *name)
{
    return ce_equal(ce_path_name(name), "CMakeCache.txt") ||
           ce_equal(ce_path_name(name), "config.status") ||
           ce_ends_with(name, "meson-private/cmd_line.txt");
}

/* The modules of a Python package and its tests are a project's product, and not its build. */
static bool is_script(struct ce_arena *arena, const struct ce_sources *sources,
                      const struct ce_strings *words, const char *path)
{
    static const char *const tracked[] = {"CMakeLists.txt", "meson.build", "*.ninja"};
    static const char *const scripts[] = {
        "[Mm]akefile*",   "GNUmakefile", "*.mk",      "*.mak",
        "*.make",         "[Mm]ake.*",   "*.sh",      "*.bash",
        "*.zsh",          "*.bat",       "*.cmd",     "*.ps1",
        "*.pl",           "*.env",       "configure", "CMake*Presets.json",
        "pyproject.toml", "setup.cfg",   "setup.py",  "build*.py"};
    const char *name = ce_path_name(path);
    if (MATCHES(tracked, name))
        return false;
    if (MATCHES(scripts, name) || ce_strings_has(words, name))
        return true;
    return ce_ends_with(name, ".py") && !ce_after(name, "test_") &&
           !ce_sources_find(sources,
                            ce_path_join(arena, ce_path_parent(arena, path), "__init__.py"));
}

uint64_t ce_scripts_digest(struct ce_arena *arena, const struct ce_sources *sources,
                           const struct ce_strings *command)
{
    struct ce_strings words = ce_words(arena, ce_join(arena, command, " "), " \t\n/\\;&|()<>=@'\"");
    uint64_t sum = 0;
    CE_EACH (source, sources) {
        if (!is_script(arena, sources, &words, source->path))
            continue;
        struct ce_digest digest = ce_sha256_of(source->path, strlen(source->path));
        uint64_t factor;
        memcpy(&factor, digest.bytes, sizeof factor);
        sum += (factor | 1) * source->content;
    }
    return sum;
}

bool ce_is_object_file(const char *path)
{
    return ce_ends_with(path, ".o") || ce_ends_with(path, ".obj");
}
