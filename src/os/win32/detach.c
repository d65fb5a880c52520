#include "cudaenv/os/detach.h"

void ce_os_run_detached(void (*task)(void *user), void *user)
{
    (void)task, (void)user;
}
