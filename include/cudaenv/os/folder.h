/* Questions and locks that concern a folder itself, whatever path leads to it. */
#ifndef CUDAENV_OS_FOLDER_H
#define CUDAENV_OS_FOLDER_H

#include "cudaenv/os/os.h"

/* Whether a file can be renamed from one folder to the other. Two mounts of one disk have the same
 * device number, and still allow no such rename. */
bool ce_os_same_mount(const char *a, const char *b);

/* Locks a name in a folder that is open for reading, or with NULL all its names. The lock creates
 * no file, never waits, and ends when the folder is closed. It holds among the processes of one
 * machine, in any container. Two that try at once may both be told CE_LOCK_BUSY; close the folder
 * then, and try again after a random pause. Windows has no such locks. */
enum ce_lock_result ce_os_try_lock_name(const struct ce_file *folder, const char *name,
                                        bool shared);

#endif
