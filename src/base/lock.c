#include "cudaenv/base/lock.h"

#include "cudaenv/base/files.h"

#include <assert.h>
#include <stdatomic.h>

#define BRIEF_WAIT (3 * CE_SECOND)

/* An optional lock may be left without an open file. */
static bool open_lock_file(const char *path, unsigned flags, struct ce_file *file,
                           struct ce_error *err)
{
    if (ce_make_parents(path, err) && ce_os_open(path, CE_OPEN_UPDATE, file, err))
        return true;
    if (!(flags & CE_LOCK_OPTIONAL) || (err->kind != CE_DENIED && err->kind != CE_NO_SPACE))
        return false;
    struct ce_error ignored;
    ce_os_open(path, CE_OPEN_READ, file, &ignored);
    return true;
}

/* This polls, because a blocked call could not see Ctrl-C. */
static bool wait_for_lock(const struct ce_context *context, unsigned flags, const char *what,
                          struct ce_lock *lock, struct ce_error *err)
{
    int64_t deadline = flags & CE_LOCK_BRIEF_WAIT ? ce_os_ticks() + BRIEF_WAIT : INT64_MAX;
    enum ce_lock_result result = ce_os_try_lock(&lock->file, flags & CE_LOCK_SHARED);
    if (result == CE_LOCK_BUSY && flags & CE_LOCK_NO_WAIT)
        return ce_fail(err, CE_EXISTS, "did not wait for %s", what);
    if (result == CE_LOCK_BUSY)
        ce_log(context, CE_STATUS, "Waiting for %s", what);
    for (; result == CE_LOCK_BUSY; result = ce_os_try_lock(&lock->file, flags & CE_LOCK_SHARED)) {
        if (!ce_os_check_interrupt(err))
            return false;
        if (ce_os_ticks() > deadline)
            return ce_fail(err, CE_EXISTS, "gave up waiting for %s", what);
        ce_os_sleep(CE_SECOND / 50);
    }
    lock->held = result == CE_LOCK_HELD;

    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!lock->held && !atomic_flag_test_and_set(&warned))
        ce_log(context, CE_NOTICE,
               "the file system of %s has no locks; run one cudaenv at a time there",
               lock->file.path);
    return true;
}

/* The previous holder of a temporary lock removes its file. Whoever waited on that file then holds
 * a lock that newcomers cannot see, and must start over. */
static bool was_removed(const struct ce_file *file)
{
    struct ce_stat opened, named;
    struct ce_error ignored;
    return ce_os_file_stat(file, &opened, &ignored) && ce_os_stat(file->path, &named, &ignored) &&
           (named.type == CE_ABSENT || named.inode != opened.inode);
}

bool ce_lock_take(const struct ce_context *context, const char *path, unsigned flags,
                  const char *what, struct ce_lock *lock, struct ce_error *err)
{
    bool temporary = flags & CE_LOCK_TEMPORARY;
    assert(!(temporary && flags & CE_LOCK_SHARED));
    *lock = (struct ce_lock){0};
    do {
        ce_lock_release(lock);
        if (!open_lock_file(path, flags, &lock->file, err))
            return false;
        if (lock->file.path && !wait_for_lock(context, flags, what, lock, err)) {
            ce_lock_release(lock);
            return false;
        }
    } while (temporary && lock->held && was_removed(&lock->file));
    lock->temporary = temporary;
    return true;
}

bool ce_lock_try(const char *path, struct ce_lock *lock)
{
    struct ce_error ignored;
    *lock = (struct ce_lock){0};
    lock->held = ce_os_open(path, CE_OPEN_UPDATE, &lock->file, &ignored) &&
                 ce_os_try_lock(&lock->file, false) == CE_LOCK_HELD;
    if (!lock->held)
        ce_lock_release(lock);
    return lock->held;
}

void ce_lock_release(struct ce_lock *lock)
{
    struct ce_error ignored;
    if (lock->temporary && lock->file.path)
        ce_os_remove_file(lock->file.path, &ignored);
    ce_os_close_quietly(&lock->file);
    *lock = (struct ce_lock){0};
}
