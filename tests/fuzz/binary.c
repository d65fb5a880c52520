/* The ELF and PE files that "cudaenv bundle" reads. */
#include "fuzz.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "toolkit/install/binary.h"

static void read_binary(struct ce_arena *arena, const void *data, size_t size, struct ce_error *err)
{
    struct ce_binary binary;
    ce_remove_tree_quietly("binary");
    REQUIRE(ce_write_new_file("binary", data, size, err));
    if (ce_binary_read(arena, "binary", &binary, err))
        REQUIRE(ce_after(data, binary.windows ? "MZ" : "\177ELF"));
}

TARGET(elf, "\177ELF\2\1")
{
    read_binary(arena, data, size, err);
}

TARGET(pe, "MZ")
{
    read_binary(arena, data, size, err);
}
