/* Reading XML, as far as the replies of servers need it: elements and their text, without
 * attributes or namespaces. The parser is expat, which is loaded at first use. */
#ifndef CUDAENV_BASE_XML_H
#define CUDAENV_BASE_XML_H

#include "cudaenv/core/memory.h"

#define CE_XML_DEPTH_LIMIT 64

struct ce_xml {
    const char *name; /* without its namespace prefix */
    const char *text; /* trimmed; "" in an element that has children */
    struct {
        CE_VECTOR(const struct ce_xml *);
    } children;
};

/* Sets `root` to the outermost element, which belongs to the arena. A malformed document is
 * CE_INTEGRITY, as is one that has a DOCTYPE or nests deeper than the limit. After a failure `root`
 * is still valid and holds what came before it, so the start of a document can be read. */
bool ce_xml_parse(struct ce_arena *arena, const char *bytes, size_t size,
                  const struct ce_xml **root, struct ce_error *err);
/* Returns the first text in an element of this name at any depth below `parent`, or "". */
const char *ce_xml_text(const struct ce_xml *parent, const char *name);

#endif
