#include "bucket.h"

#include "cache/storage/ownership.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/xml.h"
#include "cudaenv/core/text.h"

#include <openssl/evp.h>

/* The most objects that one DeleteObjects may name. */
#define DELETE_BATCH 1000

static void add_objects(struct ce_arena *arena, const struct ce_xml *page, const char *folder,
                        struct ce_objects *objects)
{
    CE_EACH (child, &page->children) {
        const char *name = ce_path_inside(ce_xml_text(*child, "Key"), folder);
        struct ce_object object = {0};
        if (!name || !ce_object_name_is_ours(ce_path_name(folder), name) ||
            !ce_parse_u64(ce_xml_text(*child, "Size"), &object.size))
            continue;
        object.name = ce_copy(arena, name);
        object.modified = ce_http_parse_time(ce_xml_text(*child, "LastModified"));
        CE_PUSH(arena, objects, object);
    }
}

/* Adds the objects of one page, and moves `token` on to the next page, or to "" after the last. */
static bool read_page(const struct ce_bucket *bucket, const struct ce_buf *xml, const char *folder,
                      const char **token, struct ce_objects *objects, struct ce_error *err)
{
    struct ce_arena *arena = bucket->server.arena, scratch = {0};
    const struct ce_xml *page;
    bool parsed = ce_xml_parse(&scratch, ce_buf_text(xml), xml->size, &page, err);
    bool more = ce_equal(ce_xml_text(page, "IsTruncated"), "true");
    const char *next = more ? ce_xml_text(page, "NextContinuationToken") : "";
    bool ok = parsed && ce_equal(page->name, "ListBucketResult") &&
              (!more || (*next && !ce_equal(next, *token)));
    if (ok) {
        add_objects(arena, page, folder, objects);
        *token = ce_copy(arena, next);
    } else if (parsed || err->kind == CE_INTEGRITY) {
        ce_error_set(err, CE_FAILED, "%s does not answer a listing as S3 does",
                     ce_address_show(arena, bucket->root));
    }
    ce_arena_free(&scratch);
    return ok;
}

bool ce_bucket_list(struct ce_storage *storage, const char *folder, const char *prefix,
                    struct ce_objects *objects, struct ce_error *err)
{
    struct ce_bucket *bucket = (struct ce_bucket *)storage;
    struct ce_arena *arena = bucket->server.arena;
    const char *token = "";
    bool ok;
    folder = ce_path_join(arena, bucket->prefix, folder);
    prefix = ce_percent_encode(arena, ce_format(arena, "%s/%s", folder, prefix), "");
    do {
        struct ce_buf page = {0};
        struct ce_http_reply reply;
        const char *from =
            *token ? ce_format(arena, "continuation-token=%s&", ce_percent_encode(arena, token, ""))
                   : "";
        struct ce_http_request request = {
            .url = ce_format(arena, "%s?%slist-type=2&prefix=%s", bucket->root, from, prefix),
            .into = &page,
            .limit = CE_LISTING_LIMIT,
            .reply = &reply};
        ok = ce_http_storage_send(&bucket->server, &request, err) &&
             read_page(bucket, &page, folder, &token, objects, err);
        ce_buf_free(&page);
    } while (ok && *token);
    return ok;
}

static void add_escaped(struct ce_buf *xml, const char *text)
{
    for (; *text; text++) {
        if (strchr("&<>\r\n\t", *text))
            ce_buf_format(xml, "&#%d;", *text);
        else
            ce_buf_add_char(xml, *text);
    }
}

/* DeleteObjects demands this header. Returns NULL where OpenSSL refuses MD5, as in FIPS mode. */
static const char *md5_header(struct ce_arena *arena, const struct ce_buf *body)
{
    unsigned char digest[16], text[25];
    if (!EVP_Digest(body->data, body->size, digest, NULL, EVP_md5(), NULL))
        return NULL;
    EVP_EncodeBlock(text, digest, sizeof digest);
    return ce_format(arena, "Content-MD5: %s", (const char *)text);
}

/* Returns whether the server says that it has deleted all of them. */
static bool delete_batch(struct ce_bucket *bucket, const char **names, size_t count)
{
    struct ce_arena arena = {0};
    struct ce_buf question = {0}, answer = {0};
    ce_buf_add(&question, "<Delete xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">"
                          "<Quiet>true</Quiet>");
    for (size_t i = 0; i < count; i++) {
        ce_buf_add(&question, "<Object><Key>");
        add_escaped(&question, ce_path_join(&arena, bucket->prefix, names[i]));
        ce_buf_add(&question, "</Key></Object>");
    }
    ce_buf_add(&question, "</Delete>");
    struct ce_http_reply reply;
    struct ce_http_request request = {.method = "POST",
                                      .url = ce_format(&arena, "%s?delete=", bucket->root),
                                      .upload = question.data,
                                      .upload_size = question.size,
                                      .into = &answer,
                                      .limit = CE_LISTING_LIMIT,
                                      .reply = &reply};
    const char *checksum = md5_header(&arena, &question);
    CE_PUSH(&arena, &request.headers, "Content-Type: application/xml");
    CE_PUSH(&arena, &request.headers, checksum);
    const struct ce_xml *result;
    struct ce_error ignored;
    bool deleted = checksum && ce_http_storage_send(&bucket->server, &request, &ignored) &&
                   ce_xml_parse(&arena, ce_buf_text(&answer), answer.size, &result, &ignored) &&
                   ce_equal(result->name, "DeleteResult") && !*ce_xml_text(result, "Code");
    ce_buf_free(&question);
    ce_buf_free(&answer);
    ce_arena_free(&arena);
    return deleted;
}

/* Not every server has DeleteObjects. Whatever goes wrong with it, single requests take over, and
 * they report the cause if there is one. */
bool ce_bucket_remove_many(struct ce_storage *storage, const struct ce_strings *names,
                           struct ce_error *err)
{
    struct ce_strings rest = {.items = names->items, .count = names->count};
    while (rest.count > 1) {
        size_t count = CE_MIN(rest.count, DELETE_BATCH);
        if (!delete_batch((struct ce_bucket *)storage, rest.items, count))
            break;
        rest.items += count;
        rest.count -= count;
    }
    return ce_storage_remove_each(storage, &rest, err);
}
