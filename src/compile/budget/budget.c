#include "budget.h"

#include "cudaenv/base/crypto.h"
#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/resources.h"

#define CORE_LIMIT 4096
#define SHORTEST_PAUSE (CE_SECOND / 1000)
#define LONGEST_PAUSE_AT_FRONT (CE_SECOND / 20)

struct ce_budget {
    const struct ce_context *context;
    int64_t began;
    uint64_t cores;     /* This and the folder are found by `survey` unless they are set. */
    const char *folder; /* Where it is NULL, each process has one step at a time. */
    uint64_t memory;    /* It is 0 unless it is set. */

    pthread_mutex_t mutex; /* It guards `survey` and the steps' tokens. */
    bool is_surveyed;
    struct ce_limits limits;
    uint64_t pool;
    struct ce_jobserver *jobserver;
    unsigned steps; /* The first is the job that make has started, and needs no token. */
    struct {
        CE_VECTOR(char);
    } tokens;
};

bool ce_budget_open(const struct ce_context *context, struct ce_budget **opened,
                    struct ce_error *err)
{
    struct ce_budget *budget = *opened = CE_NEW(context->arena, struct ce_budget, 1);
    *budget = (struct ce_budget){
        .context = context, .began = ce_os_ticks(), .mutex = PTHREAD_MUTEX_INITIALIZER};
    const char *memory = ce_os_variable("CUDAENV_COMPILE_MEMORY");
    if (memory && (!ce_parse_size(memory, &budget->memory) || budget->memory < CE_MIB))
        return ce_fail(
            err, CE_USAGE,
            "CUDAENV_COMPILE_MEMORY must be a size of 1MiB or more, such as 24G, not '%s'", memory);
    budget->memory = CE_MIN(budget->memory, CE_ALL_MEMORY);
    const char *folder = ce_os_variable("CUDAENV_COMPILE_BUDGET_DIR");
    return (!folder || ce_typed_path(context->arena, folder, &budget->folder, err)) &&
           ce_number_setting("CUDAENV_COMPILE_JOBS", 1, CORE_LIMIT, &budget->cores, err);
}

/* The last of these options holds. What follows "--" sets make's variables. */
static struct ce_jobserver *find_jobserver(struct ce_arena *arena)
{
    const char *flags = ce_os_variable("MAKEFLAGS"), *address = NULL;
    const struct ce_strings words = ce_words(arena, flags ? flags : "", " ");
    for (size_t i = 0; i < words.count && !ce_equal(words.items[i], "--"); i++)
        if (ce_after(words.items[i], "--jobserver-auth=") ||
            ce_after(words.items[i], "--jobserver-fds="))
            address = strchr(words.items[i], '=') + 1;
    return address ? ce_os_jobserver_open(arena, address) : NULL;
}

static void survey(struct ce_budget *budget)
{
    struct ce_arena *arena = budget->context->arena;
    struct ce_error ignored;
    pthread_mutex_lock(&budget->mutex);
    if (!budget->is_surveyed) {
        budget->is_surveyed = true;
        budget->limits = ce_os_limits(arena, "");
        if (!budget->cores)
            budget->cores = budget->limits.processors;
        if (budget->folder)
            ce_make_folders(budget->folder, &ignored);
        else
            budget->folder = ce_os_runtime_folder(arena);
        const char *pool = ce_format(arena, "%s %s", ce_os_boot_id(arena), budget->limits.pool);
        const struct ce_digest digest = ce_sha256_of(pool, strlen(pool));
        memcpy(&budget->pool, digest.bytes, sizeof budget->pool);
        budget->jobserver = find_jobserver(arena);
    }
    pthread_mutex_unlock(&budget->mutex);
}

unsigned ce_budget_cores(struct ce_budget *budget)
{
    survey(budget);
    return (unsigned)budget->cores;
}

uint64_t ce_budget_memory(struct ce_budget *budget)
{
    survey(budget);
    return budget->memory ? budget->memory : budget->limits.memory;
}

static bool take_token(struct ce_claim *claim)
{
    struct ce_budget *budget = claim->budget;
    char token;
    pthread_mutex_lock(&budget->mutex);
    claim->has_token = !budget->steps || !budget->jobserver;
    if (!claim->has_token && (claim->has_token = ce_os_jobserver_take(budget->jobserver, &token)))
        CE_PUSH(budget->context->arena, &budget->tokens, token);
    budget->steps += claim->has_token;
    pthread_mutex_unlock(&budget->mutex);
    return claim->has_token;
}

void ce_claim_release(struct ce_claim *claim)
{
    struct ce_budget *budget = claim->budget;
    if (claim->is_in_ledger)
        ce_ledger_leave(&claim->ledger);
    pthread_mutex_lock(&budget->mutex);
    budget->steps -= claim->has_token;
    if (claim->has_token && budget->tokens.count)
        ce_os_jobserver_give(budget->jobserver, budget->tokens.items[--budget->tokens.count]);
    pthread_mutex_unlock(&budget->mutex);
    claim->is_in_ledger = claim->has_token = false;
    claim->peak = 0;
}

/* Returns what all steps together may hold, given that they hold `resident` now. A margin is kept
 * for what they take between two looks. Steps stop only once half of that is gone, so that one
 * does not start and stop by turns. */
static uint64_t memory_for_steps(const struct ce_budget *budget, uint64_t resident, bool to_start)
{
    uint64_t whole = budget->memory ? budget->memory : budget->limits.memory;
    uint64_t margin = CE_MIN(whole / 16, 2 * CE_GIB) / (to_start ? 1 : 2);
    if (!budget->memory) {
        uint64_t left = ce_os_available_memory(&budget->limits) + resident;
        whole = CE_MIN(whole, left);
    }
    return whole - CE_MIN(whole, margin);
}

/* Writes the claim down with this state, and returns the state that the others' allow it. */
static enum ce_share_state propose(struct ce_claim *claim, enum ce_share_state state)
{
    const struct ce_budget *budget = claim->budget;
    struct ce_share *own = &claim->ledger.own;
    own->state = state;
    own->expected = CE_MIN(claim->expected, CE_ALL_MEMORY);
    own->started = ce_os_ticks();
    ce_ledger_exchange(&claim->ledger);
    const struct ce_standing standing = ce_queue_standing(&claim->ledger.others, own);
    unsigned before = standing.running + standing.ahead;
    if (before != claim->place)
        claim->moved = own->started;
    claim->place = before;
    claim->lacks_memory = standing.running < budget->cores && standing.running;
    if (before >= budget->cores)
        return state == CE_SHARE_RUNNING ? CE_SHARE_WAITING : state;
    return ce_queue_next_state(&standing, own, memory_for_steps(budget, standing.resident, true));
}

/* Without a ledger nothing is known of other compiles, so this one takes no more than nvcc would.
 */
static bool go_on_alone(struct ce_claim *claim)
{
    struct ce_budget *budget = claim->budget;
    pthread_mutex_lock(&budget->mutex);
    bool is_alone = budget->steps == 1;
    pthread_mutex_unlock(&budget->mutex);
    if (!is_alone)
        ce_claim_release(claim);
    return is_alone;
}

/* Two steps may see the same room. So each says that it runs, and then looks once more. */
bool ce_claim_ask(struct ce_claim *claim)
{
    struct ce_budget *budget = claim->budget;
    survey(budget);
    if (!claim->moved)
        claim->moved = ce_os_ticks();
    if (!claim->has_token && !take_token(claim))
        return false;
    const struct ce_share share = {.state = CE_SHARE_WAITING,
                                   .pool = budget->pool,
                                   .ticket = budget->began,
                                   .can_yield = claim->can_yield};
    if (!claim->is_in_ledger)
        claim->is_in_ledger =
            budget->folder && ce_ledger_join(budget->folder, share, &claim->ledger);
    if (!claim->is_in_ledger)
        return go_on_alone(claim);
    enum ce_share_state state = propose(claim, claim->ledger.own.state);
    if (state == CE_SHARE_RUNNING)
        state = propose(claim, state);
    if (state != claim->ledger.own.state) {
        claim->ledger.own.state = state;
        ce_ledger_exchange(&claim->ledger);
    }
    return state == CE_SHARE_RUNNING;
}

/* A step at the front asks so often that a core stays idle for a small part of the time between
 * two endings. Those behind it can take longer. */
void ce_claim_pause(struct ce_claim *claim)
{
    int64_t start = ce_os_ticks(), cores = (int64_t)claim->budget->cores;
    int64_t pause =
        CE_MIN(CE_MAX((start - claim->moved) / 32, SHORTEST_PAUSE), LONGEST_PAUSE_AT_FRONT);
    pause += pause * 4 * CE_MAX((int64_t)claim->place - cores, 0) / cores;
    ce_os_sleep(CE_MIN(pause, CE_HEARTBEAT));
    *(claim->is_in_ledger && claim->lacks_memory ? &claim->waited_for_memory
                                                 : &claim->waited_for_core) +=
        ce_os_ticks() - start;
}

bool ce_claim_if_idle(struct ce_claim *claim, unsigned spare)
{
    bool is_idle = ce_claim_ask(claim);
    if (is_idle) {
        const struct ce_standing standing =
            claim->is_in_ledger ? ce_queue_standing(&claim->ledger.others, &claim->ledger.own)
                                : (struct ce_standing){0};
        is_idle = !standing.waiting && standing.running + spare < claim->budget->cores;
    }
    if (!is_idle)
        ce_claim_release(claim);
    return is_idle;
}

bool ce_claim_renew(struct ce_claim *claim, uint64_t resident)
{
    struct ce_ledger *ledger = &claim->ledger;
    if (!claim->is_in_ledger)
        return true;
    ledger->own.resident = resident;
    claim->peak = CE_MAX(claim->peak, resident);
    ledger->own.expected = ce_queue_to_keep(CE_MIN(claim->expected, CE_ALL_MEMORY), claim->peak,
                                            resident, claim->has_one_peak);
    ce_ledger_exchange(ledger);
    /* The first to have started never stops, and so need not look at the machine. */
    if (!ce_queue_must_yield(&ledger->others, &ledger->own, 0))
        return true;
    uint64_t held = resident + ce_queue_standing(&ledger->others, &ledger->own).resident;
    return !ce_queue_must_yield(&ledger->others, &ledger->own,
                                memory_for_steps(claim->budget, held, false));
}
