#include "turn.h"

#include "cudaenv/cache/cache.h"
#include "cudaenv/core/text.h"

#define SUSPENDED_AFTER (10 * CE_SECOND)

/* A suspended process keeps its locks. So the holder touches the file each second, which shows on
 * other machines and in other containers too. It leaves off while its tool is suspended. */
static void *keep(void *user)
{
    struct ce_turn *turn = user;
    struct ce_error ignored;
    pthread_mutex_lock(&turn->mutex);
    while (!turn->is_over) {
        int64_t now = ce_os_now();
        const struct timespec next = {now / CE_SECOND + 1, (long)(now % CE_SECOND)};
        if (pthread_cond_timedwait(&turn->ended, &turn->mutex, &next) != 0 &&
            !(turn->is_suspended && *turn->is_suspended))
            ce_os_set_time(turn->lock.file.path, now, &ignored);
    }
    pthread_mutex_unlock(&turn->mutex);
    return NULL;
}

static void wait_for_holder(const struct ce_action *action, const struct ce_file *file)
{
    struct ce_error ignored;
    struct ce_stat stat;
    int64_t began = ce_os_ticks(), seen_at = began, seen = 0;
    for (int64_t now = began; now - seen_at < SUSPENDED_AFTER; now = ce_os_ticks()) {
        if (!ce_action_is_wanted(action, &ignored) || ce_os_try_lock(file, true) != CE_LOCK_BUSY)
            return;
        if (ce_os_file_stat(file, &stat, &ignored) && stat.modified != seen) {
            seen = stat.modified;
            seen_at = now;
        }
        ce_os_sleep(CE_MIN((now - began) / 32 + CE_SECOND / 500, CE_SECOND / 5));
    }
}

/* Whoever opened the file just before its holder removed it takes a turn that nobody else sees. The
 * work is done by then. */
bool ce_turn_take(const struct ce_context *context, const struct ce_action *action,
                  const struct ce_digest *work, struct ce_turn *turn)
{
    *turn = (struct ce_turn){.is_suspended = action->is_suspended,
                             .mutex = PTHREAD_MUTEX_INITIALIZER,
                             .ended = PTHREAD_COND_INITIALIZER};
    struct ce_error ignored;
    const char *folder;
    if (!context->home || !ce_cache_folder(context, &folder, &ignored))
        return true;
    const char *path =
        ce_format(context->arena, "%s/locks/turn-%.32s", folder, ce_digest_hex(work).text);
    struct ce_lock *lock = &turn->lock;
    if (!ce_os_open(path, CE_OPEN_UPDATE, &lock->file, &ignored) &&
        !(ce_make_parents(path, &ignored) &&
          ce_os_open(path, CE_OPEN_UPDATE, &lock->file, &ignored)))
        return true;
    enum ce_lock_result result = ce_os_try_lock(&lock->file, false);
    lock->temporary = result != CE_LOCK_BUSY;
    lock->held = result == CE_LOCK_HELD && pthread_create(&turn->keeper, NULL, keep, turn) == 0;
    if (result == CE_LOCK_BUSY) {
        ce_log(context, CE_DETAIL, "Waiting for another compile that needs the same %s",
               ce_path_name(action->words.items[0]));
        wait_for_holder(action, &lock->file);
    }
    if (!lock->held)
        ce_lock_release(lock);
    return result != CE_LOCK_BUSY;
}

void ce_turn_end(struct ce_turn *turn)
{
    if (!turn->lock.held)
        return;
    pthread_mutex_lock(&turn->mutex);
    turn->is_over = true;
    pthread_cond_signal(&turn->ended);
    pthread_mutex_unlock(&turn->mutex);
    pthread_join(turn->keeper, NULL);
    ce_lock_release(&turn->lock);
}
