/* What a remote sends: bundles and XML. */
#include "fuzz.h"

#include "cache/format/bundle.h"
#include "cudaenv/base/encoding.h"
#include "cudaenv/base/xml.h"

TARGET(bundle, "cudaenvB\1\1\7packs/a\11")
{
    struct ce_buf bytes = {0};
    struct ce_bundle_members members;
    uint64_t start;
    ce_buf_add_bytes(&bytes, data, size);
    ce_put_checksum(&bytes);
    REQUIRE(!ce_bundle_decode_head(arena, &bytes, &members, &start, err) || start <= bytes.size);
    ce_buf_free(&bytes);
}

TARGET(xml, "<a:Key x='1'>b&amp;&#x41;</a:Key><Key/>")
{
    const struct ce_xml *document;
    ce_xml_parse(arena, data, size, &document, err);
    REQUIRE(strlen(ce_xml_text(document, "Key")) <= 3 * size);
}
