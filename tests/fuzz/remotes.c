/* What a remote sends: blobs and XML; and its address. */
#include "fuzz.h"

#include "cache/storage/github/blob.h"
#include "cudaenv/base/encoding.h"
#include "cudaenv/base/xml.h"
#include "cudaenv/net/address.h"

static bool read_from(void *user, uint64_t offset, uint64_t size, struct ce_buf *bytes,
                      struct ce_error *err)
{
    (void)err;
    const struct ce_buf *file = user;
    offset = CE_MIN(offset, file->size);
    ce_buf_add_bytes(bytes, file->data + offset, CE_MIN(size, file->size - offset));
    return true;
}

static void decode_and_free(struct ce_arena *arena, struct ce_buf *file, struct ce_error *err)
{
    struct ce_blob blob;
    if (ce_blob_decode(arena, read_from, file, &blob, err))
        REQUIRE(blob.bases.count <= CE_BLOB_BASE_LIMIT && ce_blob_end(&blob) > 0);
    ce_buf_free(file);
}

TARGET(blob, "cudaenvB\1\1\7packs/a\11")
{
    struct ce_buf file = {0};
    ce_buf_add_bytes(&file, data, size);
    ce_put_checksum(&file);
    decode_and_free(arena, &file, err);
}

/* Random bytes never pass a checksum, so the input is the table of a blob that is otherwise
 * right. */
TARGET(blob_table, "\1\7packs/a\11\1\3k.1" D32)
{
    const unsigned table_offset = 64;
    struct ce_buf file = {0}, table = {0};
    ce_buf_add_bytes(&table, data, size);
    ce_put_checksum(&table);
    ce_buf_add(&file, "cudaenvB\2");
    ce_put_number(&file, table_offset);
    ce_put_number(&file, table.size);
    while (file.size < table_offset)
        ce_buf_add_char(&file, 0);
    ce_buf_add_bytes(&file, table.data, table.size);
    ce_buf_free(&table);
    decode_and_free(arena, &file, err);
}

TARGET(xml, "<a:Key x='1'>b&amp;&#x41;</a:Key><Key/>")
{
    const struct ce_xml *document;
    ce_xml_parse(arena, data, size, &document, err);
    REQUIRE(strlen(ce_xml_text(document, "Key")) <= 3 * size);
}

TARGET(address, "at 'https://me:p@[::1]:8/t/a/b?c=d@e' s3:/a")
{
    ce_redact_text(arena, data);
    const char *with_token = ce_format(arena, "https://host/a?b=%s\x01", data);
    REQUIRE(!strchr(ce_redact_address(arena, with_token), '\x01'));
}
