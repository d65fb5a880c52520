#include "storage.h"

#include <string.h>

bool ce_object_name_is_valid(const char *name)
{
    return *name && *name != '.' && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-._")];
}

int ce_object_compare_newest_first(const void *a, const void *b)
{
    const struct ce_object *left = a, *right = b;
    return (left->modified < right->modified) - (left->modified > right->modified);
}
