/* cudaenv.lock. */
#include "fuzz.h"

#include "cudaenv/base/files.h"
#include "cudaenv/toolkit/home/lock_file.h"

TARGET(lock,
       "format 1\nrelease 12.2.2\nplatform linux-x86_64 nvidia 1\narchive nvcc 1 conda - 5 " D32 D32
       " a/b\n")
{
    struct ce_lock_file lock, copy;
    REQUIRE(ce_os_output("lock", false, data, size, err));
    if (!ce_lock_file_read(arena, "lock", &lock, err))
        return;
    REQUIRE(ce_remove_tree("copy", err) && ce_lock_file_write(arena, "copy", &lock, err) &&
            ce_lock_file_read(arena, "copy", &copy, err) && copy.count == lock.count);
    /* A changed lock is written among the comments of the old one. */
    lock.items->without_static = !lock.items->without_static;
    REQUIRE(ce_lock_file_write(arena, "lock", &lock, err) &&
            ce_lock_file_read(arena, "lock", &copy, err) && copy.count == lock.count);
}
