/* The rules by which the steps of all compiles share a machine. Each step applies them to itself,
 * from what the others have written down. There is no I/O here. */
#ifndef CUDAENV_COMPILE_BUDGET_QUEUE_H
#define CUDAENV_COMPILE_BUDGET_QUEUE_H

#include "cudaenv/core/memory.h"

/* A step that expects this much memory runs alone. The sum of all steps' still fits 64 bits. */
#define CE_ALL_MEMORY ((uint64_t)1 << 48)

enum ce_share_state {
    CE_SHARE_FREE,
    CE_SHARE_WAITING,
    /* It waits for memory that earlier compiles hold, so a much smaller step may go before it. Once
     * those have ended nothing passes it any more, and so it cannot starve. */
    CE_SHARE_STANDING_ASIDE,
    CE_SHARE_RUNNING,
    CE_SHARE_SUSPENDED, /* It keeps the memory that it has, and takes nothing else. */
};

/* One step's share of the machine. The ledger stores it as it is. Times are ticks. */
struct ce_share {
    uint32_t state;
    uint32_t slot;
    uint64_t pool;     /* Shares of other pools are on other processors, or under other limits. */
    int64_t ticket;    /* Steps wait in this order, which is that in which their compiles began. */
    int64_t started;   /* This is when it began to run. */
    int64_t heartbeat; /* This is when it was last written. */
    uint64_t expected; /* These two are bytes of memory. */
    uint64_t resident;
    uint64_t can_yield; /* It can be stopped and run again. */
};

/* The shares of one pool, without the one that is judged. */
struct ce_shares {
    CE_VECTOR(struct ce_share);
};

struct ce_standing {
    unsigned running;
    unsigned ahead;               /* So many waiting steps go first. */
    unsigned waiting;             /* So many wait in all. */
    uint64_t resident;            /* This is what all steps hold now. */
    uint64_t promised;            /* This is what they will hold, with those that go first. */
    uint64_t promised_to_earlier; /* This part is for the running steps with earlier tickets. */
};

struct ce_standing ce_queue_standing(const struct ce_shares *others, const struct ce_share *own);
/* Returns the state that a waiting step with a free core is to take. `memory` is what all steps
 * together may hold. */
enum ce_share_state ce_queue_next_state(const struct ce_standing *standing,
                                        const struct ce_share *own, uint64_t memory);
/* Returns the memory to keep for a running step that holds `resident` and has held `peak`. A step
 * with one peak is past it when it has come near its forecast, and then given back half. */
uint64_t ce_queue_to_keep(uint64_t forecast, uint64_t peak, uint64_t resident, bool has_one_peak);
/* Says whether a running step must stop for the others to fit into `memory`. Those that started
 * last have the least to lose, and the first never stops. */
bool ce_queue_must_yield(const struct ce_shares *others, const struct ce_share *own,
                         uint64_t memory);

#endif
