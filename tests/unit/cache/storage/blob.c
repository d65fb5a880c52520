#include "../../unit.h"

#include "cache/storage/github/blob.h"
#include "cudaenv/base/encoding.h"

#define MEMBER_SIZE 3

static bool read_from(void *user, uint64_t offset, uint64_t size, struct ce_buf *bytes,
                      struct ce_error *err)
{
    (void)err;
    const struct ce_buf *file = user;
    offset = CE_MIN(offset, file->size);
    ce_buf_add_bytes(bytes, file->data + offset, CE_MIN(size, file->size - offset));
    return true;
}

static struct ce_blob blob_of(struct ce_arena *arena, unsigned members)
{
    struct ce_blob blob = {0};
    for (unsigned i = 0; i < members; i++) {
        struct ce_blob_member member = {ce_format(arena, "packs/%064u", i), ce_blob_end(&blob),
                                        MEMBER_SIZE};
        CE_PUSH(arena, &blob.members, member);
    }
    CE_PUSH(arena, &blob.bases, (struct ce_blob_base){"base.1", ce_sha256_of("", 0)});
    return blob;
}

static struct ce_buf file_of(const struct ce_blob *blob)
{
    struct ce_buf file = {0}, tail = {0};
    struct ce_error err;
    EXPECT(ce_blob_encode(blob, &file, &tail, &err));
    EXPECT(file.size == CE_BLOB_HEAD_SIZE);
    for (size_t i = 0; i < blob->members.count; i++)
        ce_buf_format(&file, "%03zu", i);
    ce_buf_add_bytes(&file, tail.data, tail.size);
    ce_buf_free(&tail);
    return file;
}

/* The table moves from the head to the tail at a little over 100 members. */
TEST(a_blob_is_read_back_wherever_its_table_is)
{
    for (unsigned count = 100; count < 125; count++) {
        struct ce_blob written = blob_of(arena, count), read;
        struct ce_buf file = file_of(&written);
        struct ce_error err;
        EXPECT(ce_blob_decode(arena, read_from, &file, &read, &err));
        EXPECT(read.members.count == count && read.bases.count == 1);
        EXPECT(ce_equal(read.bases.items[0].key, "base.1"));
        const struct ce_blob_member *last = &read.members.items[count - 1];
        EXPECT(ce_equal(last->name, written.members.items[count - 1].name));
        EXPECT(!memcmp(file.data + last->offset, ce_format(arena, "%03u", count - 1), last->size));
        ce_buf_free(&file);
    }
}

PROPERTY(damage_to_a_blobs_table_is_noticed)
{
    struct ce_blob written = blob_of(arena, 2), whole, read;
    struct ce_buf file = file_of(&written);
    struct ce_error err;
    EXPECT(ce_blob_decode(arena, read_from, &file, &whole, &err));
    ((unsigned char *)file.data)[random_below(300)] ^= (unsigned char)(1U << random_below(8));
    if (ce_blob_decode(arena, read_from, &file, &read, &err))
        EXPECT(ce_digest_equal(&read.digest, &whole.digest));
    else
        EXPECT(err.kind == CE_INTEGRITY || err.kind == CE_UNSUPPORTED);
    ce_buf_free(&file);
}

TEST(a_blob_of_format_1_is_read_however_long_its_head_is)
{
    for (unsigned count = 1; count < 1000; count *= 20) {
        struct ce_buf file = {0};
        struct ce_blob read;
        struct ce_error err;
        ce_buf_add(&file, "cudaenvB\1");
        ce_put_number(&file, count);
        for (unsigned i = 0; i < count; i++) {
            ce_put_text(&file, ce_format(arena, "packs/%064u", i));
            ce_put_number(&file, MEMBER_SIZE);
        }
        ce_put_checksum(&file);
        EXPECT(ce_blob_decode(arena, read_from, &file, &read, &err));
        EXPECT(read.members.count == count && read.members.items[0].offset == file.size);
        ce_buf_free(&file);
    }
}
