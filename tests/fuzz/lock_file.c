/* cudaenv.lock. */
#include "fuzz.h"

#include "cudaenv/os/os.h"
#include "cudaenv/toolkit/lock_file.h"

TARGET(lock,
       "format 1\nrelease 12.2.2\nplatform linux-x86_64 nvidia 1\narchive nvcc 1 conda - 5 " D32 D32
       " a/b\n")
{
    struct ce_lock_file lock, copy;
    REQUIRE(ce_os_output("lock", false, data, size, err));
    if (ce_lock_file_read(arena, "lock", &lock, err))
        REQUIRE(ce_lock_file_write("lock", &lock, err) &&
                ce_lock_file_read(arena, "lock", &copy, err) && copy.count == lock.count);
}
