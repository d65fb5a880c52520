/* Versions, NVIDIA's installers, wheels, package indexes and mirrors. */
#include "fuzz.h"

#include "cudaenv/core/text.h"
#include "toolkit/source/installer.h"
#include "toolkit/source/mirror_index.h"
#include "toolkit/source/pypi.h"
#include "toolkit/source/unpack.h"

TARGET(version, "cu122")
{
    struct ce_version first, second;
    if (ce_version_parse(data, &first, err))
        REQUIRE(ce_version_parse(ce_version_show(first).text, &second, err) &&
                ce_version_compare(first, second) == 0);
}

TARGET(installer, "#!/bin/sh\nexit\n\x1f\x8b\10 MZ7z\xbc\xaf\x27\x1c" D32)
{
    struct ce_payload payload;
    REQUIRE(!ce_payload_find((const unsigned char *)data, size, &payload) || payload.offset < size);
}

TARGET(zip, "PK\3\4\24\0\0\0\0\0\0\0\41\0\203\26\334\214\1\0\0\0\1\0\0\0\1\0\0\0ax"
            "PK\1\2\24\3\24\0\0\0\0\0\0\0\41\0\203\26\334\214\1\0\0\0\1\0\0\0\1\0\0\0\0\0\0"
            "\0\0\0\0\0\200\1\0\0\0\0a"
            "PK\5\6\0\0\0\0\1\0\1\0\57\0\0\0\40\0\0\0\0\0")
{
    const unsigned char *bytes = (const unsigned char *)data;
    struct ce_zip_members members;
    if (ce_zip_read_directory(arena, bytes, size, 1000, &members, err))
        CE_EACH (member, &members)
            REQUIRE(member->data >= bytes && member->data + member->data_size <= bytes + size);
}

TARGET(index_page, "<a href='../a%2Bb.whl?x=1&amp;y#sha256=0'>")
{
    const char *link = ce_index_page_link(arena, data, "a+b.whl");
    REQUIRE(!link || !strchr(link, '#'));
}

TARGET(mirror_index,
       "{\"format\":1,\"toolkits\":[{\"version\":\"13.0.2\",\"platform\":\"a\",\"source\":\"b\"}]}")
{
    struct ce_mirror_index index;
    struct ce_buf text = {0};
    ce_buf_add_bytes(&text, data, size);
    if (ce_mirror_index_parse(arena, &text, "it", &index, err))
        CE_EACH (entry, &index)
            REQUIRE(entry->release.count == 3);
    ce_buf_free(&text);
}
