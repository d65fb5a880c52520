#include "cudaenv/base/xml.h"

#include "cudaenv/core/text.h"

#include <stdlib.h>

/* `tag` is what follows "<" or "</". */
static bool is_named(const char *tag, const char *name)
{
    size_t size = strcspn(tag, "</> \t\r\n");
    const char *colon = memchr(tag, ':', size), *local = colon ? colon + 1 : tag;
    return ce_after(local, name) == tag + size;
}

struct ce_strings ce_xml_elements(struct ce_arena *arena, const char *xml, const char *name)
{
    struct ce_strings found = {0};
    const char *start = NULL;
    for (const char *open, *close; (open = strchr(xml, '<')) && (close = strchr(open, '>'));
         xml = close) {
        if (start && open[1] == '/' && is_named(open + 2, name)) {
            CE_PUSH(arena, &found, ce_copy_bytes(arena, start, (size_t)(open - start)));
            start = NULL;
        } else if (is_named(open + 1, name) && close[-1] != '/') {
            start = close + 1;
        }
    }
    return found;
}

/* The ASCII character that the reference at `text` stands for, or 0. */
static char resolve(const char *text)
{
    static const char *const names[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&apos;"};
    for (size_t i = 0; i < CE_COUNT(names); i++)
        if (ce_after(text, names[i]))
            return "&<>\"'"[i];
    char *end = NULL;
    bool hex = ce_after(text, "&#x");
    unsigned long code = ce_after(text, "&#") ? strtoul(text + 2 + hex, &end, hex ? 16 : 10) : 0;
    return (char)(end && *end == ';' && code < 128 ? code : 0);
}

const char *ce_xml_text(struct ce_arena *arena, const char *xml, const char *name)
{
    struct ce_strings found = ce_xml_elements(arena, xml, name);
    struct ce_buf text = {0};
    for (const char *at = found.count ? ce_trim(arena, found.items[0]) : ""; *at; at++) {
        char meant = resolve(at);
        ce_buf_add_bytes(&text, meant ? &meant : at, 1);
        at += meant ? strcspn(at, ";") : 0;
    }
    return ce_buf_finish(&text, arena);
}
