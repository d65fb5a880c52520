/* XML as far as listings and reports need it: elements by name, and text. */
#ifndef CUDAENV_BASE_XML_H
#define CUDAENV_BASE_XML_H

#include "cudaenv/core/memory.h"

/* What is inside each element of this name, whatever its namespace. They must not nest. */
struct ce_strings ce_xml_elements(struct ce_arena *arena, const char *xml, const char *name);
/* The first such element's text, with its references resolved; "" when there is none. */
const char *ce_xml_text(struct ce_arena *arena, const char *xml, const char *name);

#endif
