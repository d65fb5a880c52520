/* The file in which the steps of all of a user's compiles write down their shares of the machine.
 *
 * A step owns one slot of it, by holding that slot's lock file, and writes no other. So there is no
 * lock on the whole that a suspended process could keep, and a killed one's slot is free at once.
 */
#ifndef CUDAENV_COMPILE_BUDGET_LEDGER_H
#define CUDAENV_COMPILE_BUDGET_LEDGER_H

#include "cudaenv/os/os.h"
#include "queue.h"

/* A step must write its share at least this often, or the others take it for suspended. */
#define CE_HEARTBEAT (CE_SECOND / 2)

/* One step's place in the ledger. Only one thread at a time may use it. */
struct ce_ledger {
    struct ce_arena arena;
    const char *folder;
    struct ce_file table;
    struct ce_file lock;
    struct ce_share own;
    struct ce_shares others;
};

/* Takes a slot and writes the share there. Returns false where the folder cannot be written or has
 * no locks; there is nothing to leave then. */
bool ce_ledger_join(const char *folder, struct ce_share share, struct ce_ledger *ledger);
/* Writes `own`, and then reads `others`. Of two steps that do so at once, at least one therefore
 * sees what the other wrote. */
void ce_ledger_exchange(struct ce_ledger *ledger);
void ce_ledger_leave(struct ce_ledger *ledger);

#endif
