/* A list is a result to which several machines add items. The local list may have items of any
 * project, so the caller puts it locally, and a remote gets only single items. Call these two from
 * one thread. They take NULL. */
#ifndef CUDAENV_CACHE_RESULT_LISTS_H
#define CUDAENV_CACHE_RESULT_LISTS_H

#include "cudaenv/base/encoding.h"

struct ce_results;

/* Encodes a list with the items of both. `theirs` may be empty or damaged. */
typedef void ce_list_merger(struct ce_cursor theirs, struct ce_cursor addition,
                            struct ce_buf *merged);

struct ce_list_item {
    const struct ce_digest *list; /* the list's key */
    const void *bytes;            /* They tell the item from the others. */
    size_t size;
    ce_list_merger *merge; /* It is the same for all items. */
};

/* Adds a new item to the remote's list, which should be the last value that was asked of the remote
 * alone. `addition` is a list with only that item, and is freed. The values that were put or found
 * so far go with the item. */
void ce_result_share_item(struct ce_results *results, const struct ce_list_item *item,
                          struct ce_buf *addition);
/* Says that an item was of use. If this machine made it and the remote may lack it, then
 * ce_results_close starts a process that uploads it with its values. This sends no request. */
void ce_result_use_item(struct ce_results *results, const struct ce_list_item *item);

#endif
