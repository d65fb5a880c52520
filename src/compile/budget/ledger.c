#include "ledger.h"

#include "cudaenv/core/text.h"

#include <stdlib.h>

/* The number in the name is the version of struct ce_share. */
#define TABLE_NAME "budget.1"
#define SLOT_LIMIT 4096
#define SUSPENDED_AFTER (10 * CE_HEARTBEAT)

/* The caller frees the result. A read that meets a write may give a share that is half of each,
 * which misleads only until the next read. */
static struct ce_share *read_table(const struct ce_ledger *ledger, uint32_t *count)
{
    struct ce_share *shares = ce_resize(NULL, SLOT_LIMIT, sizeof *shares);
    struct ce_error ignored;
    size_t size;
    bool ok = ce_os_read(&ledger->table, 0, shares, SLOT_LIMIT * sizeof *shares, &size, &ignored);
    *count = ok ? (uint32_t)(size / sizeof *shares) : 0;
    return shares;
}

static bool write_share(const struct ce_ledger *ledger, const struct ce_share *share)
{
    struct ce_error ignored;
    return ce_os_write(&ledger->table, share->slot * sizeof *share, share, sizeof *share, &ignored);
}

/* Leaves the file open only if its lock is held. */
static enum ce_lock_result try_slot(struct ce_arena *arena, const char *folder, uint32_t slot,
                                    struct ce_file *lock)
{
    const char *path = ce_format(arena, "%s/" TABLE_NAME ".%u", folder, (unsigned)slot);
    struct ce_error ignored;
    if (!ce_os_open(path, CE_OPEN_UPDATE, lock, &ignored))
        return CE_LOCK_UNSUPPORTED;
    enum ce_lock_result result = ce_os_try_lock(lock, false);
    if (result != CE_LOCK_HELD)
        ce_os_close_quietly(lock);
    return result;
}

/* A heartbeat from the future is one of an earlier boot. */
static bool is_silent_for(const struct ce_share *share, int64_t now, int64_t time)
{
    return share->heartbeat < now - time || share->heartbeat > now + time;
}

static bool take_slot(struct ce_ledger *ledger)
{
    uint32_t count;
    struct ce_share *shares = read_table(ledger, &count);
    enum ce_lock_result result = CE_LOCK_BUSY;
    int64_t now = ce_os_ticks();
    for (uint32_t slot = 0; result == CE_LOCK_BUSY && slot < SLOT_LIMIT; slot++) {
        ledger->own.slot = slot;
        if (slot >= count || shares[slot].state == CE_SHARE_FREE ||
            is_silent_for(&shares[slot], now, 2 * CE_HEARTBEAT))
            result = try_slot(&ledger->arena, ledger->folder, slot, &ledger->lock);
    }
    free(shares);
    return result == CE_LOCK_HELD;
}

static void close_ledger(struct ce_ledger *ledger)
{
    ce_os_close_quietly(&ledger->lock);
    ce_os_close_quietly(&ledger->table);
    ce_arena_free(&ledger->arena);
}

bool ce_ledger_join(const char *folder, struct ce_share share, struct ce_ledger *ledger)
{
    *ledger = (struct ce_ledger){.folder = folder, .own = share};
    ledger->own.heartbeat = ce_os_ticks();
    const char *path = ce_format(&ledger->arena, "%s/" TABLE_NAME, folder);
    struct ce_error ignored;
    bool ok = ce_os_open(path, CE_OPEN_UPDATE, &ledger->table, &ignored) && take_slot(ledger) &&
              write_share(ledger, &ledger->own);
    if (!ok)
        close_ledger(ledger);
    return ok;
}

/* Frees the slot if its owner has died, and says whether it did. */
static bool reclaim(const struct ce_ledger *ledger, uint32_t slot)
{
    struct ce_arena arena = {0};
    struct ce_file lock = {0};
    bool is_dead = try_slot(&arena, ledger->folder, slot, &lock) == CE_LOCK_HELD;
    if (is_dead)
        write_share(ledger, &(struct ce_share){.slot = slot});
    ce_os_close_quietly(&lock);
    ce_arena_free(&arena);
    return is_dead;
}

void ce_ledger_exchange(struct ce_ledger *ledger)
{
    int64_t now = ledger->own.heartbeat = ce_os_ticks();
    write_share(ledger, &ledger->own);
    uint32_t count;
    struct ce_share *shares = read_table(ledger, &count);
    ledger->others.count = 0;
    for (uint32_t slot = 0; slot < count; slot++) {
        struct ce_share share = shares[slot];
        if (slot == ledger->own.slot || share.state == CE_SHARE_FREE ||
            share.pool != ledger->own.pool ||
            (is_silent_for(&share, now, 2 * CE_HEARTBEAT) && reclaim(ledger, slot)))
            continue;
        if (is_silent_for(&share, now, SUSPENDED_AFTER))
            share.state = CE_SHARE_SUSPENDED;
        CE_PUSH(&ledger->arena, &ledger->others, share);
    }
    free(shares);
}

void ce_ledger_leave(struct ce_ledger *ledger)
{
    write_share(ledger, &(struct ce_share){.slot = ledger->own.slot});
    close_ledger(ledger);
}
