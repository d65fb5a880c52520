/* Work that goes on after this process has ended. */
#ifndef CUDAENV_OS_DETACH_H
#define CUDAENV_OS_DETACH_H

/* Runs the task in a copy of this process, which ends with it, and returns at once. The copy has no
 * terminal and none of our open files, so nobody who waits for our output waits for it. No other
 * thread may be running. Nothing runs where no copy can be made, as on Windows. */
void ce_os_run_detached(void (*task)(void *user), void *user);

#endif
