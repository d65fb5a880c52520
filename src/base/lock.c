#include "cudaenv/base/lock.h"

#include "cudaenv/base/files.h"

bool ce_lock_take(const struct ce_context *context, const char *path, bool shared, const char *what,
                  struct ce_lock *lock, struct ce_error *err)
{
    *lock = (struct ce_lock){0};
    if (!ce_make_parents(path, err) || !ce_os_open(path, CE_OPEN_UPDATE, &lock->file, err))
        return false;
    enum ce_lock_result result = ce_os_try_lock(&lock->file, shared);
    if (result == CE_LOCK_BUSY)
        ce_log(context, CE_STATUS, "Waiting for %s", what);
    /* Polling, since a blocked call could not see Ctrl-C. */
    for (; result == CE_LOCK_BUSY; result = ce_os_try_lock(&lock->file, shared)) {
        if (!ce_os_check_interrupt(err)) {
            ce_lock_release(lock);
            return false;
        }
        ce_os_sleep(CE_SECOND / 50);
    }
    lock->held = result == CE_LOCK_HELD;
    if (!lock->held)
        ce_log(context, CE_NOTICE,
               "the file system of %s has no locks; run one cudaenv at a time there", path);
    return true;
}

bool ce_lock_try(const char *path, struct ce_lock *lock)
{
    struct ce_error ignored;
    lock->held = ce_os_open(path, CE_OPEN_UPDATE, &lock->file, &ignored) &&
                 ce_os_try_lock(&lock->file, false) == CE_LOCK_HELD;
    if (!lock->held)
        ce_lock_release(lock);
    return lock->held;
}

void ce_lock_release(struct ce_lock *lock)
{
    ce_os_close_quietly(&lock->file);
    lock->held = false;
}
