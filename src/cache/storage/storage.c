#include "storage.h"

#include "cache/format/v1.h"
#include "cudaenv/base/context.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#define PARALLEL_REMOVALS 16

#define HEX_DIGITS "0123456789abcdef"
#define MAGIC "cudaenv"
#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"
#define START_SIZE 16
/* No frame starts further into a pack than this. */
#define LAST_FRAME_OFFSET (128 * CE_MIB)

struct removal {
    struct ce_storage *storage;
    const struct ce_strings *names;
};

static bool remove_one(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    const struct removal *removal = user;
    return removal->storage->remove(removal->storage, removal->names->items[index], err);
}

bool ce_storage_remove_each(struct ce_storage *storage, const struct ce_strings *names,
                            struct ce_error *err)
{
    struct removal removal = {storage, names};
    return ce_parallel(PARALLEL_REMOVALS, names->count, remove_one, &removal, err);
}

bool ce_storage_remove_many(struct ce_storage *storage, const struct ce_strings *names,
                            struct ce_error *err)
{
    if (storage->remove_many)
        return storage->remove_many(storage, names, err);
    return ce_storage_remove_each(storage, names, err);
}

/* Tells whether this name, which has no folder, has only the characters that objects' names have.
 */
static bool has_valid_characters(const char *name)
{
    return *name && *name != '.' && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-._")];
}

int ce_object_compare_newest_first(const void *a, const void *b)
{
    const struct ce_object *left = a, *right = b;
    return (left->modified < right->modified) - (left->modified > right->modified);
}

/* A name is a prefix and so many hex digits. The mark of a doomed pack also has its gc's run. */
static const struct form {
    const char *folder;
    const char *prefix;
    size_t digits;
    size_t run_digits;
} forms[] = {
    {CE_RESULTS, "", 64, 0},
    {CE_PACKS, "p-", 64, 0},
    {CE_PACKS, "", 64, 0},
    {CE_LOCATIONS, "", 32, 0},
    {CE_INDEX, "part-", 32, 0},
    {CE_INDEX, "base-", 32, 0},
    {CE_MARKS, "suspect-", 64, 0},
    {CE_MARKS, "retired-", 64, 0},
    {CE_MARKS, "doomed-", 64, 8},
    {CE_MARKS, "gc-", 16, 0},
    {CE_DRAFTS, CE_DRAFT_PREFIX, 64, 0},
    {CE_DRAFTS, "", 64, 0},
    {CE_LOCKS, "key-", 16, 0},
};

static bool is_hex(const char *text, size_t digits)
{
    return strspn(text, HEX_DIGITS) == digits && !text[digits];
}

static bool has_form(const char *name, const struct form *form)
{
    const char *digits = ce_after(name, form->prefix);
    if (!digits || strspn(digits, HEX_DIGITS) != form->digits)
        return false;
    const char *rest = digits + form->digits;
    return form->run_digits ? *rest == '-' && is_hex(rest + 1, form->run_digits) : !*rest;
}

static bool is_entry_name(const char *name)
{
    const char *last = strrchr(name, '_');
    return (ce_after(name, CE_ENTRY_PREFIX) || ce_is_v1_name(name)) && has_valid_characters(name) &&
           last && last[-1] == '_' && is_hex(last + 1, 32);
}

bool ce_object_name_is_ours(const char *folder, const char *name)
{
    if (ce_equal(folder, CE_ENTRIES) || ce_equal(folder, CE_USES))
        return is_entry_name(name);
    for (size_t i = 0; i < CE_COUNT(forms); i++)
        if (ce_equal(folder, forms[i].folder) && has_form(name, &forms[i]))
            return true;
    return false;
}

/* A binary format has a capital letter after the magic. A draft may also be a listing file. */
bool ce_object_has_our_magic(const struct ce_buf *start)
{
    const char *rest = ce_after(ce_buf_text(start), MAGIC);
    return rest && ((*rest >= 'A' && *rest <= 'Z') || ce_after(rest, " roster "));
}

/* The local copy of a remote's pack has only the frames that were fetched, and zeros for the rest.
 */
static bool check_copied_pack(struct ce_storage *storage, const char *name, bool *ours,
                              struct ce_error *err)
{
    struct ce_buf bytes = {0};
    bool ok = true;
    for (uint64_t at = 0; ok && at < LAST_FRAME_OFFSET; at += CE_MIB) {
        size_t zeros = 0;
        ce_buf_truncate(&bytes, 0);
        ok = storage->read(storage, name, at, CE_MIB + START_SIZE, &bytes, err);
        while (zeros < bytes.size && !bytes.data[zeros])
            zeros++;
        if (zeros < CE_MIB) {
            *ours = ok && ce_after(ce_buf_text(&bytes) + zeros, ZSTD_MAGIC);
            break;
        }
    }
    ce_buf_free(&bytes);
    return ok;
}

bool ce_object_check_owner(struct ce_storage *storage, const char *folder,
                           const struct ce_object *object, bool *ours, struct ce_error *err)
{
    *ours = object->name[strspn(object->name, HEX_DIGITS)];
    if (*ours || !object->size)
        return true;
    struct ce_arena arena = {0};
    struct ce_buf start = {0};
    const char *name = ce_path_join(&arena, folder, object->name);
    bool ok = storage->read(storage, name, 0, CE_MIN(object->size, START_SIZE), &start, err);
    *ours = ok && ce_object_has_our_magic(&start);
    if (ok && !*ce_buf_text(&start) && storage->is_local && ce_equal(folder, CE_PACKS))
        ok = check_copied_pack(storage, name, ours, err);
    ce_buf_free(&start);
    ce_arena_free(&arena);
    /* What cannot be read is not known to be ours. A server that fails must still be reported. */
    return ok || err->kind == CE_NOT_FOUND || err->kind == CE_DENIED || err->kind == CE_FAILED;
}
