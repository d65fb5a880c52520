#include "storage.h"

#include "cudaenv/base/context.h"

#include <string.h>

#define PARALLEL_REMOVALS 16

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

bool ce_object_name_is_valid(const char *name)
{
    return *name && *name != '.' && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-._")];
}

int ce_object_compare_newest_first(const void *a, const void *b)
{
    const struct ce_object *left = a, *right = b;
    return (left->modified < right->modified) - (left->modified > right->modified);
}
