#include "index.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"

#include <sqlite3.h>
#include <stdlib.h>

/* "notes" holds the named values. A chunk's row id is the start of its digest. */
static const char schema[] =
    "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE;"
    "CREATE TABLE IF NOT EXISTS packs (id INTEGER PRIMARY KEY AUTOINCREMENT, name BLOB UNIQUE, "
    "stamp);"
    "CREATE TABLE IF NOT EXISTS chunks (id INTEGER PRIMARY KEY, pack INTEGER);"
    "CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY, name BLOB UNIQUE, value BLOB);"
    "PRAGMA user_version = 1; COMMIT";

enum query {
    VERSION,
    PACKS,
    ADD_PACK,
    ADD_CHUNK,
    SET_STAMP,
    DROP_PACK,
    GUESS,
    LOAD,
    STORE,
    QUERIES
};

static const char *const queries[QUERIES] = {
    [VERSION] = "PRAGMA user_version",
    [PACKS] = "SELECT id, name, stamp FROM packs",
    [ADD_PACK] = "INSERT OR REPLACE INTO packs (name, stamp) VALUES (?, ?)",
    [ADD_CHUNK] = "INSERT OR REPLACE INTO chunks VALUES (?, ?)",
    [SET_STAMP] = "UPDATE packs SET stamp = ?2 WHERE id = ?1",
    [DROP_PACK] = "DELETE FROM packs WHERE id = ?",
    [GUESS] = "SELECT pack FROM chunks WHERE id = ?",
    [LOAD] = "SELECT value FROM notes WHERE name = ?",
    [STORE] = "INSERT OR REPLACE INTO notes (name, value) VALUES (?, ?)",
};

struct chunk_row {
    int64_t id;
    int64_t pack;
};

struct ce_index {
    const struct ce_context *context;
    const char *path;
    sqlite3 *db;
    sqlite3_stmt *statements[QUERIES];
    bool tried;
    bool failed; /* unused for the rest of this run */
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

/* NULL once the index has failed, which SQLite's bind functions take. */
static sqlite3_stmt *prepare(struct ce_index *index, enum query query)
{
    sqlite3_stmt **statement = &index->statements[query];
    if (!index->failed && !*statement)
        check(index, sqlite3_prepare_v2(index->db, queries[query], -1, statement, NULL));
    return index->failed ? NULL : *statement;
}

/* True at a row. At the end, the statement is ready for its next use. */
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

static void connect(struct ce_index *index)
{
    struct ce_error ignored;
    index->failed = !ce_make_parents(index->path, &ignored);
    if (!index->failed && check(index, sqlite3_open(index->path, &index->db)))
        sqlite3_busy_timeout(index->db, 20000);
    execute(index, "PRAGMA synchronous = OFF; PRAGMA cache_size = -16000");
    int64_t version = single_number(index, prepare(index, VERSION));
    if (version == 0)
        execute(index, schema);
    index->failed |= version > 1;
}

static void disconnect(struct ce_index *index)
{
    static const char *const endings[] = {"", "-wal", "-shm"};
    for (size_t i = 0; i < QUERIES; i++)
        sqlite3_finalize(index->statements[i]);
    sqlite3_close(index->db);
    for (size_t i = 0; index->corrupt && i < CE_COUNT(endings); i++)
        ce_remove_tree_quietly(ce_format(index->context->arena, "%s%s", index->path, endings[i]));
    ce_buf_free(&index->new_chunks);
    *index = (struct ce_index){.context = index->context, .path = index->path};
}

struct ce_index *ce_index_new(const struct ce_context *context, const char *path)
{
    struct ce_index *index = CE_NEW(context->arena, struct ce_index, 1);
    *index = (struct ce_index){.context = context, .path = path};
    return index;
}

void ce_index_close(struct ce_index *index)
{
    disconnect(index);
}

void ce_index_begin(struct ce_index *index, bool writing)
{
    if (!index->tried)
        connect(index);
    if (index->corrupt) {
        disconnect(index);
        connect(index);
    }
    index->tried = true;
    execute(index, writing ? "BEGIN IMMEDIATE" : "BEGIN");
}

static void run_with(struct ce_index *index, enum query query, int64_t first, int64_t second)
{
    sqlite3_stmt *statement = prepare(index, query);
    sqlite3_bind_int64(statement, 1, first);
    if (sqlite3_bind_parameter_count(statement) > 1)
        sqlite3_bind_int64(statement, 2, second);
    step(index, statement);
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
    struct chunk_row *rows = (struct chunk_row *)(void *)index->new_chunks.data;
    size_t count = index->new_chunks.size / sizeof *rows;
    ce_sort(rows, count, sizeof *rows, compare_rows);
    for (size_t i = 0; i < count; i++)
        run_with(index, ADD_CHUNK, rows[i].id, rows[i].pack);
    ce_buf_free(&index->new_chunks);
    execute(index, "COMMIT");
    if (index->failed && index->db)
        sqlite3_exec(index->db, "ROLLBACK", NULL, NULL, NULL);
}

struct ce_indexed_packs ce_index_packs(struct ce_index *index)
{
    struct ce_indexed_packs packs = {0};
    sqlite3_stmt *statement = prepare(index, PACKS);
    while (step(index, statement)) {
        struct ce_indexed_pack pack = {.id = sqlite3_column_int64(statement, 0),
                                       .sound_stamp = (uint64_t)sqlite3_column_int64(statement, 2)};
        const void *name = sqlite3_column_blob(statement, 1);
        if (sqlite3_column_bytes(statement, 1) == sizeof pack.name)
            memcpy(&pack.name, name, sizeof pack.name);
        CE_PUSH(index->context->arena, &packs, pack);
    }
    return packs;
}

static int64_t id_of(const struct ce_digest *chunk)
{
    uint64_t id = 0;
    for (size_t i = 0; i < sizeof id; i++)
        id = id << 8 | chunk->bytes[i];
    return (int64_t)(id >> 1);
}

int64_t ce_index_add_pack(struct ce_index *index, const struct ce_pack *pack, uint64_t sound_stamp)
{
    sqlite3_stmt *statement = prepare(index, ADD_PACK);
    sqlite3_bind_blob(statement, 1, &pack->name, sizeof pack->name, SQLITE_STATIC);
    sqlite3_bind_int64(statement, 2, (int64_t)sound_stamp);
    step(index, statement);
    if (index->failed)
        return 0;
    int64_t id = sqlite3_last_insert_rowid(index->db);
    CE_EACH (frame, &pack->frames)
        for (size_t i = 0; i < frame->chunk_count; i++)
            ce_buf_add_bytes(&index->new_chunks,
                             &(struct chunk_row){id_of(&frame->chunks[i].digest), id},
                             sizeof(struct chunk_row));
    return id;
}

void ce_index_set_stamp(struct ce_index *index, int64_t pack, uint64_t sound_stamp)
{
    run_with(index, SET_STAMP, pack, (int64_t)sound_stamp);
}

void ce_index_drop_pack(struct ce_index *index, int64_t pack)
{
    run_with(index, DROP_PACK, pack, 0);
}

void ce_index_drop_orphans(struct ce_index *index)
{
    execute(index, "DELETE FROM chunks WHERE pack NOT IN (SELECT id FROM packs)");
}

int64_t ce_index_guess(struct ce_index *index, const struct ce_digest *chunk)
{
    sqlite3_stmt *statement = prepare(index, GUESS);
    sqlite3_bind_int64(statement, 1, id_of(chunk));
    return single_number(index, statement);
}

void ce_index_load(struct ce_index *index, const char *name, struct ce_buf *value)
{
    sqlite3_stmt *statement = prepare(index, LOAD);
    sqlite3_bind_blob64(statement, 1, name, strlen(name), SQLITE_STATIC);
    if (step(index, statement)) {
        const void *bytes = sqlite3_column_blob(statement, 0);
        ce_buf_add_bytes(value, bytes, (size_t)sqlite3_column_bytes(statement, 0));
    }
    sqlite3_reset(statement);
}

void ce_index_store(struct ce_index *index, const char *name, const struct ce_buf *value)
{
    sqlite3_stmt *statement = prepare(index, STORE);
    sqlite3_bind_blob64(statement, 1, name, strlen(name), SQLITE_STATIC);
    sqlite3_bind_blob64(statement, 2, ce_buf_text(value), value->size, SQLITE_STATIC);
    step(index, statement);
    execute(index,
            "DELETE FROM notes WHERE id NOT IN (SELECT id FROM notes ORDER BY id DESC LIMIT 64)");
}
