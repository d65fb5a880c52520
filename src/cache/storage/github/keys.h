/* The keys under which the cache service keeps our entries.
 *
 * The service never lets a key be written twice. So a key is an entry's name, "." and a generation,
 * and a lookup takes the newest. That is how an entry is replaced, and how the reservation of a
 * writer who has died is passed over.
 *
 * A name holds only the start of a long cache key, and the service gives only its newest match. For
 * the rest of such a cache key there are pointers: tiny files that hold the entry's name, under
 * keys that a long prefix can match. */
#ifndef CUDAENV_CACHE_STORAGE_GITHUB_KEYS_H
#define CUDAENV_CACHE_STORAGE_GITHUB_KEYS_H

#include "service.h"

/* Returns the name of the entry that a key holds, or NULL for the key of a pointer. */
const char *ce_github_name_in(struct ce_arena *arena, const char *key);
/* Finds the newest generation of an entry. On a miss, the file's key is NULL. */
bool ce_github_find_entry(const struct ce_service *service, const char *name,
                          struct ce_service_file *file, struct ce_error *err);
/* Sets `name` to the newest entry whose full name starts with `prefix`, or to NULL. */
bool ce_github_find_newest(const struct ce_service *service, const char *prefix, const char **name,
                           struct ce_error *err);
/* Reserves the next generation of an entry. With `only_new`, this is CE_EXISTS when the entry
 * exists or another job finishes saving it soon. */
bool ce_github_reserve_entry(const struct ce_service *service, const char *name, bool only_new,
                             struct ce_service_file *file, struct ce_error *err);
/* Saves the pointers that an entry's full name needs, which for most is none. */
bool ce_github_save_pointers(const struct ce_service *service, const char *name,
                             const char *full_name, struct ce_error *err);
/* Deletes all generations of an entry, and its pointers, on every branch. */
bool ce_github_delete_entry(const struct ce_service *service, const char *name,
                            struct ce_error *err);

/* Listing and deleting files, which the cache service leaves to GitHub's REST API. Both need
 * GITHUB_TOKEN, and see the files of every branch. */

struct ce_rest_file {
    const char *key;
    uint64_t size;
    int64_t used; /* nanoseconds since 1970 */
    int64_t id;
};

struct ce_rest_files {
    CE_VECTOR(struct ce_rest_file);
};

/* Appends our files whose keys start with `prefix`. */
bool ce_rest_list(const struct ce_service *service, const char *prefix, struct ce_rest_files *files,
                  struct ce_error *err);

#endif
