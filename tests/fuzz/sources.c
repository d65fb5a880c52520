/* Versions, and NVIDIA's installers. */
#include "fuzz.h"

#include "cudaenv/toolkit/version.h"
#include "toolkit/source/installer/installer.h"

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
