#include "ranges.h"

#include <assert.h>
#include <string.h>

/* Returns the index of the first range that ends at or after `offset`. */
static size_t first_reaching(const struct ce_ranges *ranges, uint32_t offset)
{
    size_t low = 0, high = ranges->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].end < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t ce_ranges_overlap(const struct ce_ranges *ranges, struct ce_range range)
{
    uint32_t overlap = 0;
    for (size_t i = first_reaching(ranges, range.start);
         i < ranges->count && ranges->items[i].start < range.end; i++)
        overlap +=
            CE_MIN(ranges->items[i].end, range.end) - CE_MAX(ranges->items[i].start, range.start);
    return overlap;
}

void ce_ranges_add(struct ce_arena *arena, struct ce_ranges *ranges, struct ce_range range)
{
    assert(range.start < range.end);
    size_t first = first_reaching(ranges, range.start), after = first, count = ranges->count;
    for (; after < count && ranges->items[after].start <= range.end; after++) {
        range.start = CE_MIN(range.start, ranges->items[after].start);
        range.end = CE_MAX(range.end, ranges->items[after].end);
    }
    if (after == first)
        CE_PUSH(arena, ranges, range);
    if (after != first + 1)
        memmove(&ranges->items[first + 1], &ranges->items[after], (count - after) * sizeof range);
    ranges->items[first] = range;
    ranges->count = first + 1 + count - after;
}
