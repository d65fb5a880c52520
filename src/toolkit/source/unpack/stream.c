/* The formats that libarchive reads from start to end, as their bytes arrive. */
#include "member.h"

#include "cudaenv/base/libarchive.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

struct reader {
    struct ce_unpacker *unpacker;
    const struct ce_unpack_rules *rules;
    struct ce_archive_reader archive;
};

/* Reads the current member, as the `read` of a struct ce_stream. */
static bool read_member(void *user, const void **bytes, size_t *size, struct ce_error *err)
{
    struct reader *reader = user;
    uint64_t offset;
    return ce_archive_reader_block(&reader->archive, bytes, size, &offset, err) &&
           ce_member_count_bytes(reader->unpacker, *size, err);
}

static bool copy_content(struct reader *reader, const struct ce_file *output,
                         struct ce_listed *file, struct ce_error *err)
{
    if (!reader->unpacker->hash)
        reader->unpacker->hash = ce_sha256_new();
    struct ce_sha256 *hash = reader->rules->index ? NULL : reader->unpacker->hash;
    const void *bytes;
    for (size_t size = 1; size; file->size += size) {
        if (!read_member(reader, &bytes, &size, err) ||
            !ce_os_write(output, file->size, bytes, size, err))
            return false;
        if (hash)
            ce_sha256_add(hash, bytes, size);
    }
    if (hash)
        file->sha256 = ce_sha256_finish(hash);
    return true;
}

static bool read_text(struct reader *reader, const char *name, struct ce_buf *text,
                      struct ce_error *err)
{
    const void *bytes;
    for (size_t size = 1; size; ce_buf_add_bytes(text, bytes, size)) {
        if (!read_member(reader, &bytes, &size, err))
            return false;
        if (text->size + size > CE_TEXT_MEMBER_LIMIT)
            return ce_fail(err, CE_INTEGRITY, "%s is larger than 16 MiB", name);
    }
    return true;
}

static bool edit_content(struct reader *reader, ce_text_editor *edit, const struct ce_file *output,
                         struct ce_listed *file, struct ce_error *err)
{
    struct ce_buf text = {0};
    bool ok = read_text(reader, file->path, &text, err) &&
              ce_member_write_edited(&reader->unpacker->arena, edit, ce_buf_text(&text), output,
                                     file, err);
    ce_buf_free(&text);
    return ok;
}

static bool write_file(struct reader *reader, const struct ce_member *member,
                       struct ce_listed *file, struct ce_error *err)
{
    ce_text_editor *edit = ce_member_editor(reader->rules, file->path);
    file->executable = member->mode & 0100;
    file->modified = CE_MAX(CE_MIN(member->modified / CE_SECOND, INT32_MAX), 1);

    struct ce_file output = {0};
    const char *full;
    bool ok = ce_member_make_parents(reader->unpacker, file->path, &full, err) &&
              ce_os_open(full, CE_OPEN_NEW, &output, err) &&
              (edit ? edit_content(reader, edit, &output, file, err)
                    : copy_content(reader, &output, file, err)) &&
              ce_member_close(&output, file, err);
    ce_os_close_quietly(&output);
    return ok;
}

static bool place_member(struct reader *reader, const struct ce_member *member, const char *name,
                         struct ce_error *err)
{
    struct ce_unpacker *unpacker = reader->unpacker;
    bool is_link = member->type == CE_SYMLINK, ok;
    struct ce_listed *file;
    if (!ce_member_place(unpacker, reader->rules, name, is_link, &file, err))
        return false;
    if (!file)
        return true;
    if (is_link)
        ok = ce_member_symlink(unpacker, reader->rules, name, member->target, file, err);
    else if (member->original)
        ok = ce_member_hard_link(unpacker, reader->rules, name, member->original, file, err);
    else if (member->type == CE_REGULAR && !member->is_sparse)
        ok = write_file(reader, member, file, err);
    else
        ok = ce_member_refuse(unpacker, name, "is not a plain file, folder or link", err);
    if (ok && (!is_link || file->target))
        ce_member_list(unpacker, file);
    return ok;
}

static bool take_member(struct reader *reader, const struct ce_member *member, struct ce_error *err)
{
    struct ce_unpacker *unpacker = reader->unpacker;
    const struct ce_unpack_rules *rules = reader->rules;
    if (!ce_member_check(unpacker, member->name, err))
        return false;
    if (member->type == CE_FOLDER)
        return true;
    const char *name = ce_path_clean(&unpacker->arena, member->name);
    if (rules->index && ce_equal(name, rules->index))
        return read_text(reader, name, &unpacker->index, err);
    if (rules->route) {
        struct ce_unpacker *chosen = rules->route(rules->user, name);
        reader->unpacker = chosen ? chosen : unpacker;
        /* The name is copied, since each unpacker's listing may outlive the others. */
        bool ok = !chosen || place_member(reader, member, ce_copy(&chosen->arena, name), err);
        reader->unpacker = unpacker;
        return ok;
    }
    if (!rules->rules_inside)
        return place_member(reader, member, name, err);
    const struct ce_unpack_rules *inner = rules->rules_inside(name);
    return !inner ||
           ce_unpack_stream(unpacker, &(struct ce_stream){read_member, reader, NULL}, inner, err);
}

bool ce_unpack_stream(struct ce_unpacker *unpacker, const struct ce_stream *stream,
                      const struct ce_unpack_rules *rules, struct ce_error *err)
{
    struct reader reader = {.unpacker = unpacker, .rules = rules};
    struct ce_member member;
    bool ok = ce_archive_reader_open(&reader.archive, stream, false, err);
    while (ok && (ok = ce_archive_reader_next(&reader.archive, &member, err)) && member.name)
        ok = take_member(&reader, &member, err);
    ce_archive_reader_close(&reader.archive);
    return ok;
}
