/* Shared by the POSIX files. */
#ifndef CUDAENV_OS_POSIX_POSIX_H
#define CUDAENV_OS_POSIX_POSIX_H

#include "cudaenv/os/os.h"

#include <sys/stat.h>

/* Fails with "cannot <action> <path>: <errno's text>". */
void ce_posix_error(struct ce_error *err, const char *action, const char *path);
#define ce_posix_fail(...) (ce_posix_error(__VA_ARGS__), ce_false())

/* Follows a hard link that has failed. Shared folders of virtual machines refuse those with all
 * sorts of codes, so this makes errno EOPNOTSUPP unless the names are at fault. It returns false.
 */
bool ce_posix_link_failed(void);

struct ce_stat ce_posix_stat(const struct stat *native);
struct timespec ce_posix_time(int64_t nanoseconds);

#endif
