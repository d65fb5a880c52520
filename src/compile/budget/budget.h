/* The machine's budget of cores and memory, as one process sees it.
 *
 * A step takes a claim before it runs: first a token, if a jobserver limits the build and the
 * process has a step under way already, and then a share in the ledger. A step that has both waits
 * for nothing else, so there can be no deadlock. */
#ifndef CUDAENV_COMPILE_BUDGET_BUDGET_H
#define CUDAENV_COMPILE_BUDGET_BUDGET_H

#include "cudaenv/base/context.h"
#include "ledger.h"

struct ce_budget;

/* Only reads the settings. Nothing on the machine is looked at before a step needs it. Any thread
 * may use the budget. */
bool ce_budget_open(const struct ce_context *context, struct ce_budget **budget,
                    struct ce_error *err);
unsigned ce_budget_cores(struct ce_budget *budget);
uint64_t ce_budget_memory(struct ce_budget *budget);

/* The caller sets the first four members, and zeroes the rest. */
struct ce_claim {
    struct ce_budget *budget;
    uint64_t expected; /* This is the step's peak memory. It may change while the step waits. */
    bool can_yield;
    bool has_one_peak; /* Once it has given most of its memory back, it rarely takes it again. */

    int64_t waited_for_core;
    int64_t waited_for_memory;

    bool has_token;
    bool is_in_ledger;
    bool lacks_memory;
    uint64_t peak;  /* This is the most that it has held since it started. */
    unsigned place; /* So many steps must end before this one starts. */
    int64_t moved;  /* This is when that number last changed. */
    struct ce_ledger ledger;
};

/* Takes or keeps a place in the queue, and says whether the step may run now. */
bool ce_claim_ask(struct ce_claim *claim);
/* Sleeps until it is time to ask again. */
void ce_claim_pause(struct ce_claim *claim);
/* Takes the claim only if the step can run at once, nobody waits, and `spare` cores stay free. */
bool ce_claim_if_idle(struct ce_claim *claim, unsigned spare);
/* A running step calls this once in each CE_HEARTBEAT at least, with the memory that it holds.
 * Returns false if it must stop, since memory is running out. */
bool ce_claim_renew(struct ce_claim *claim, uint64_t resident);
/* Takes a claim in any state, and leaves it ready to ask again. */
void ce_claim_release(struct ce_claim *claim);

#endif
