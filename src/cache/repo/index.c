#include "index.h"

#include "cache/format/index_file.h"
#include "cache/storage/folder.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#include <sqlite3.h>

#define SCHEMA_VERSION 2
#define BUSY_MILLISECONDS 20000
#define PAGE_SIZE 16384
/* SQLite keeps the number in the file's header, where its bytes read as the text. */
#define APPLICATION_ID "0x63656e76"
#define APPLICATION_TEXT "cenv"
#define APPLICATION_OFFSET 68
#define NOTES_TABLE "notes (id INTEGER PRIMARY KEY, name BLOB UNIQUE, value BLOB)"

/* A chunk's row id is the start of its digest. Version 1 had other tables for packs and chunks, and
 * the same one for notes. */
static const char schema[] =
    "BEGIN IMMEDIATE; DROP TABLE IF EXISTS packs; DROP TABLE IF EXISTS chunks;"
    "CREATE TABLE IF NOT EXISTS pack (id INTEGER PRIMARY KEY AUTOINCREMENT, name BLOB UNIQUE, "
    "size, legacy, fingerprint);"
    "CREATE TABLE IF NOT EXISTS chunk (id INTEGER PRIMARY KEY, pack INTEGER);"
    "CREATE TABLE IF NOT EXISTS " NOTES_TABLE ";"
    "PRAGMA user_version = 2; COMMIT";

/* A save can add a million chunks, and running a statement costs more than inserting a row. */
#define FOUR(row) row ", " row ", " row ", " row
#define ROWS_AT_ONCE 64

enum query {
    VERSION,
    PACKS,
    HAS_PACKS,
    ADD_PACK,
    ADD_CHUNKS,
    DROP_PACK,
    GUESS,
    FINGERPRINT,
    SET_FINGERPRINT,
    LOAD,
    STORE,
    QUERIES
};

static const char *const queries[QUERIES] = {
    [VERSION] = "PRAGMA user_version",
    [PACKS] = "SELECT name, size, legacy FROM pack",
    [HAS_PACKS] = "SELECT 1 FROM pack LIMIT 1",
    [ADD_PACK] = "INSERT OR REPLACE INTO pack (name, size, legacy) VALUES (?, ?, ?)",
    [ADD_CHUNKS] = "INSERT OR REPLACE INTO chunk VALUES " FOUR(FOUR(FOUR("(?, ?)"))),
    [DROP_PACK] = "DELETE FROM pack WHERE name = ?",
    [GUESS] = "SELECT name, size, legacy FROM pack, chunk WHERE chunk.id = ? AND pack.id = pack",
    [FINGERPRINT] = "SELECT fingerprint FROM pack WHERE name = ?",
    [SET_FINGERPRINT] = "UPDATE pack SET fingerprint = ?2 WHERE name = ?1",
    [LOAD] = "SELECT value FROM notes WHERE name = ?",
    [STORE] = "INSERT OR REPLACE INTO notes (name, value) VALUES (?, ?)",
};

struct chunk_row {
    int64_t id;
    int64_t pack;
};

struct ce_index {
    const struct ce_context *context;
    const char *root; /* of the local cache */
    const char *folder;
    const char *path;
    sqlite3 *db;
    sqlite3_stmt *statements[QUERIES];
    unsigned depth; /* of the calls of ce_index_begin */
    bool tried;
    bool failed; /* It is not used for the rest of this run. */
    bool corrupt;
    struct ce_buf new_chunks; /* of struct chunk_row, inserted in order when the transaction ends */
};

static bool check(struct ce_index *index, int code)
{
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return true;
    if (!index->failed)
        ce_log(index->context, CE_DETAIL, "Not using %s: %s", index->path, sqlite3_errstr(code));
    index->corrupt |= code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR;
    index->failed = true;
    return false;
}

static void execute(struct ce_index *index, const char *sql)
{
    if (!index->failed)
        check(index, sqlite3_exec(index->db, sql, NULL, NULL, NULL));
}

/* Returns NULL once the index has failed. SQLite's bind functions accept that. */
static sqlite3_stmt *prepare(struct ce_index *index, enum query query)
{
    sqlite3_stmt **statement = &index->statements[query];
    if (!index->failed && !*statement)
        check(index, sqlite3_prepare_v2(index->db, queries[query], -1, statement, NULL));
    return index->failed ? NULL : *statement;
}

/* Returns true at a row. After the last, the statement is ready for its next use. */
static bool step(struct ce_index *index, sqlite3_stmt *statement)
{
    int code = statement ? sqlite3_step(statement) : SQLITE_DONE;
    check(index, code);
    if (code != SQLITE_ROW)
        sqlite3_reset(statement);
    return code == SQLITE_ROW;
}

static int64_t single_number(struct ce_index *index, sqlite3_stmt *statement)
{
    int64_t number = step(index, statement) ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_reset(statement);
    return number;
}

/* SQLite takes a lock that can never be had for one that is busy, and would wait for it. */
static bool has_locks(const struct ce_index *index)
{
    struct ce_error ignored;
    struct ce_file file = {0};
    const char *path = ce_path_join(index->context->arena, index->folder, "index.lock");
    bool has = !ce_os_open(path, CE_OPEN_UPDATE, &file, &ignored) ||
               ce_os_try_lock(&file, true) != CE_LOCK_UNSUPPORTED;
    ce_os_close_quietly(&file);
    return has;
}

/* Earlier releases set no application id, and are known by a table in the first page. */
static bool is_index(const struct ce_buf *page)
{
    if (page->size >= APPLICATION_OFFSET &&
        ce_after(page->data + APPLICATION_OFFSET, APPLICATION_TEXT))
        return true;
    for (size_t at = 0; at < page->size; at += strlen(page->data + at) + 1)
        if (strstr(page->data + at, NOTES_TABLE))
            return true;
    return false;
}

/* Another program's file may have the usual name. SQLite must not even open that, since it would
 * write to it, and remove its log. */
static const char *choose_path(const struct ce_index *index, const char *name)
{
    struct ce_arena *arena = index->context->arena;
    const char *usual = ce_path_join(arena, index->folder, name);
    struct ce_buf page = {0};
    struct ce_error err;
    bool usable =
        ce_read_range(usual, 0, PAGE_SIZE, &page, &err)
            ? !page.size || is_index(&page)
            : err.kind != CE_FAILED && ce_type_of(ce_format(arena, "%s-wal", usual)) == CE_ABSENT;
    ce_buf_free(&page);
    return usable ? usual : ce_format(arena, "%s/cudaenv-%s", index->folder, name);
}

/* The stat cache holds the digests of private files. SQLite would let everyone read a file that it
 * creates, and gives its log the file's mode. */
static void guard_file(const struct ce_index *index)
{
    struct ce_error err;
    struct ce_file file;
    if (!ce_local_create_file(index->root, index->path, &file, &err) && err.kind == CE_EXISTS)
        ce_local_restrict_file(index->root, index->path);
    ce_os_close_quietly(&file);
}

/* A write-ahead log needs locks, so without them the index is a file of its own. */
static void connect(struct ce_index *index)
{
    struct ce_arena *arena = index->context->arena;
    struct ce_error ignored;
    index->failed = !ce_make_folders(index->folder, &ignored);
    bool locks = has_locks(index);
    index->path = choose_path(index, locks ? "index.db" : "index-unlocked.db");
    guard_file(index);
    const char *name =
        locks ? index->path
              : ce_format(arena, "file:%s?nolock=1", ce_percent_encode(arena, index->path, ":"));
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | (locks ? 0 : SQLITE_OPEN_URI);
    if (!index->failed && check(index, sqlite3_open_v2(name, &index->db, flags, NULL)))
        sqlite3_busy_timeout(index->db, BUSY_MILLISECONDS);
    execute(index, "PRAGMA synchronous = OFF; PRAGMA cache_size = -16000");
    int64_t version = single_number(index, prepare(index, VERSION));
    if (version == 0 && locks)
        execute(index, "PRAGMA page_size = 16384; PRAGMA application_id = " APPLICATION_ID
                       "; PRAGMA journal_mode = WAL");
    if (version < SCHEMA_VERSION)
        execute(index, schema);
    index->failed |= version > SCHEMA_VERSION;
}

static void disconnect(struct ce_index *index)
{
    static const char *const endings[] = {"", "-wal", "-shm"};
    struct ce_error ignored;
    for (size_t i = 0; i < QUERIES; i++)
        sqlite3_finalize(index->statements[i]);
    sqlite3_close(index->db);
    for (size_t i = 0; index->corrupt && i < CE_COUNT(endings); i++)
        ce_os_remove_file(ce_format(index->context->arena, "%s%s", index->path, endings[i]),
                          &ignored);
    ce_buf_free(&index->new_chunks);
    *index =
        (struct ce_index){.context = index->context, .root = index->root, .folder = index->folder};
}

struct ce_index *ce_index_new(const struct ce_context *context, const char *root,
                              const char *folder)
{
    struct ce_index *index = CE_NEW(context->arena, struct ce_index, 1);
    *index = (struct ce_index){.context = context, .root = root, .folder = folder};
    return index;
}

void ce_index_close(struct ce_index *index)
{
    disconnect(index);
}

void ce_index_begin(struct ce_index *index, bool writing)
{
    if (index->depth) {
        index->depth++;
        return;
    }
    if (!index->tried)
        connect(index);
    if (index->corrupt) {
        disconnect(index);
        connect(index);
    }
    index->tried = true;
    index->depth = 1;
    execute(index, writing ? "BEGIN IMMEDIATE" : "BEGIN");
}

static int compare_rows(const void *a, const void *b)
{
    const struct chunk_row *left = a, *right = b;
    if (left->id != right->id)
        return left->id < right->id ? -1 : 1;
    return (left->pack > right->pack) - (left->pack < right->pack);
}

void ce_index_end(struct ce_index *index)
{
    if (--index->depth)
        return;
    struct chunk_row *rows = (struct chunk_row *)(void *)index->new_chunks.data;
    size_t count = index->new_chunks.size / sizeof *rows;
    ce_sort(rows, count, sizeof *rows, compare_rows);
    for (size_t first = 0; first < count; first += ROWS_AT_ONCE) {
        sqlite3_stmt *statement = prepare(index, ADD_CHUNKS);
        for (int i = 0; i < ROWS_AT_ONCE; i++) {
            /* The last row replaces itself until the statement is full. */
            const struct chunk_row *row = &rows[CE_MIN(first + (size_t)i, count - 1)];
            sqlite3_bind_int64(statement, 2 * i + 1, row->id);
            sqlite3_bind_int64(statement, 2 * i + 2, row->pack);
        }
        step(index, statement);
    }
    ce_buf_free(&index->new_chunks);
    execute(index, "COMMIT");
    if (index->failed && index->db)
        sqlite3_exec(index->db, "ROLLBACK", NULL, NULL, NULL);
}

static struct ce_pack pack_in_row(sqlite3_stmt *statement)
{
    struct ce_pack pack = {.size = (uint64_t)sqlite3_column_int64(statement, 1),
                           .bare_name = sqlite3_column_int(statement, 2)};
    const void *name = sqlite3_column_blob(statement, 0);
    if (sqlite3_column_bytes(statement, 0) == sizeof pack.name)
        memcpy(&pack.name, name, sizeof pack.name);
    return pack;
}

static sqlite3_stmt *prepare_for_pack(struct ce_index *index, enum query query,
                                      const struct ce_pack *pack)
{
    sqlite3_stmt *statement = prepare(index, query);
    sqlite3_bind_blob(statement, 1, &pack->name, sizeof pack->name, SQLITE_STATIC);
    return statement;
}

struct ce_packs ce_index_packs(struct ce_index *index)
{
    ce_index_begin(index, false);
    struct ce_packs packs = {0};
    sqlite3_stmt *statement = prepare(index, PACKS);
    while (step(index, statement)) {
        struct ce_pack *pack = CE_NEW(index->context->arena, struct ce_pack, 1);
        *pack = pack_in_row(statement);
        CE_PUSH(index->context->arena, &packs, pack);
    }
    ce_index_end(index);
    return packs;
}

bool ce_index_is_empty(struct ce_index *index)
{
    ce_index_begin(index, false);
    bool empty = !single_number(index, prepare(index, HAS_PACKS)) && !index->failed;
    ce_index_end(index);
    return empty;
}

static int64_t id_of(const struct ce_digest *chunk)
{
    return (int64_t)(ce_short_digest(chunk) >> 1);
}

void ce_index_add_pack(struct ce_index *index, const struct ce_pack *pack)
{
    sqlite3_stmt *statement = prepare_for_pack(index, ADD_PACK, pack);
    sqlite3_bind_int64(statement, 2, (int64_t)pack->size);
    sqlite3_bind_int(statement, 3, pack->bare_name);
    step(index, statement);
    if (index->failed)
        return;
    int64_t id = sqlite3_last_insert_rowid(index->db);
    CE_EACH (frame, &pack->frames) {
        for (size_t i = 0; i < frame->chunk_count; i++) {
            struct chunk_row row = {id_of(&frame->chunks[i].digest), id};
            ce_buf_add_bytes(&index->new_chunks, &row, sizeof row);
        }
    }
}

void ce_index_drop_packs(struct ce_index *index, const struct ce_packs *packs)
{
    ce_index_begin(index, true);
    CE_EACH (pack, packs)
        step(index, prepare_for_pack(index, DROP_PACK, *pack));
    if (packs->count)
        execute(index, "DELETE FROM chunk WHERE pack NOT IN (SELECT id FROM pack)");
    ce_index_end(index);
}

bool ce_index_guess(struct ce_index *index, const struct ce_digest *chunk, struct ce_pack *pack)
{
    sqlite3_stmt *statement = prepare(index, GUESS);
    sqlite3_bind_int64(statement, 1, id_of(chunk));
    if (!step(index, statement))
        return false;
    *pack = pack_in_row(statement);
    sqlite3_reset(statement);
    return true;
}

uint64_t ce_index_fingerprint(struct ce_index *index, const struct ce_pack *pack)
{
    return (uint64_t)single_number(index, prepare_for_pack(index, FINGERPRINT, pack));
}

void ce_index_set_fingerprint(struct ce_index *index, const struct ce_pack *pack,
                              uint64_t fingerprint)
{
    ce_index_begin(index, true);
    sqlite3_stmt *statement = prepare_for_pack(index, SET_FINGERPRINT, pack);
    sqlite3_bind_int64(statement, 2, (int64_t)fingerprint);
    step(index, statement);
    ce_index_end(index);
}

void ce_index_load(struct ce_index *index, const char *name, struct ce_buf *value)
{
    ce_index_begin(index, false);
    sqlite3_stmt *statement = prepare(index, LOAD);
    sqlite3_bind_blob64(statement, 1, name, strlen(name), SQLITE_STATIC);
    if (step(index, statement)) {
        const void *bytes = sqlite3_column_blob(statement, 0);
        ce_buf_add_bytes(value, bytes, (size_t)sqlite3_column_bytes(statement, 0));
    }
    sqlite3_reset(statement);
    ce_index_end(index);
}

void ce_index_store(struct ce_index *index, const char *name, const struct ce_buf *value)
{
    ce_index_begin(index, true);
    sqlite3_stmt *statement = prepare(index, STORE);
    sqlite3_bind_blob64(statement, 1, name, strlen(name), SQLITE_STATIC);
    sqlite3_bind_blob64(statement, 2, ce_buf_text(value), value->size, SQLITE_STATIC);
    step(index, statement);
    execute(index,
            "DELETE FROM notes WHERE id NOT IN (SELECT id FROM notes ORDER BY id DESC LIMIT 64)");
    ce_index_end(index);
}
