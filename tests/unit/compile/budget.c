#include "../unit.h"

#include "compile/budget/queue.h"
#include "cudaenv/base/files.h"
#include "cudaenv/os/resources.h"

#define STEPS 24
#define MEMORY 100

static struct ce_shares others_than(struct ce_arena *arena, const struct ce_share *shares,
                                    size_t own)
{
    struct ce_shares others = {0};
    for (size_t i = 0; i < STEPS; i++)
        if (i != own && shares[i].state != CE_SHARE_FREE)
            CE_PUSH(arena, &others, shares[i]);
    return others;
}

/* Small steps keep coming for ever, each with a later ticket. The first STEPS must all get to run.
 */
REGISTER(every_step_runs_in_the_end_and_never_beyond_the_budget, 200)
{
    struct ce_share shares[STEPS];
    unsigned cores = 1 + random_below(6), first_ones_left = STEPS;
    int64_t tickets = 0;
    for (uint32_t i = 0; i < STEPS; i++)
        shares[i] = (struct ce_share){.state = CE_SHARE_WAITING,
                                      .slot = i,
                                      .ticket = tickets++,
                                      .expected = 1 + random_below(random_below(2) ? 130 : 20)};
    for (unsigned moves = 0; first_ones_left; moves++) {
        EXPECT(moves < 20000);
        struct ce_share *own = &shares[random_below(STEPS)];
        const struct ce_shares others = others_than(arena, shares, own->slot);
        const struct ce_standing standing = ce_queue_standing(&others, own);
        if (own->state == CE_SHARE_RUNNING) {
            first_ones_left -= own->ticket < STEPS;
            *own = (struct ce_share){
                .state = CE_SHARE_WAITING, .slot = own->slot, .ticket = tickets++, .expected = 9};
        } else if (standing.running + standing.ahead < cores) {
            own->state = ce_queue_next_state(&standing, own, MEMORY);
        }
        uint64_t promised = 0, running = 0;
        for (size_t i = 0; i < STEPS; i++) {
            running += shares[i].state == CE_SHARE_RUNNING;
            promised += shares[i].state == CE_SHARE_RUNNING ? shares[i].expected : 0;
        }
        EXPECT(running <= cores && (running <= 1 || promised <= MEMORY));
    }
}

PROPERTY(those_that_need_not_yield_fit_and_are_the_oldest)
{
    struct ce_share shares[STEPS] = {0};
    uint32_t count = 1 + random_below(8);
    for (uint32_t i = 0; i < count; i++)
        shares[i] = (struct ce_share){.state = CE_SHARE_RUNNING,
                                      .slot = i,
                                      .started = i / 2,
                                      .resident = random_below(random_below(9) ? 40 : 200),
                                      .can_yield = true};
    uint64_t held = 0;
    for (size_t i = 0; i < count; i++) {
        const struct ce_shares others = others_than(arena, shares, i);
        held += shares[i].resident;
        EXPECT(ce_queue_must_yield(&others, &shares[i], MEMORY) == (i && held > MEMORY));
    }
}

TEST(only_a_step_that_is_past_its_one_peak_keeps_less_than_that)
{
    EXPECT(ce_queue_to_keep(90, 80, 20, true) == 30);
    EXPECT(ce_queue_to_keep(90, 80, 20, false) == 90);
    EXPECT(ce_queue_to_keep(90, 50, 20, true) == 90);
    EXPECT(ce_queue_to_keep(90, 120, 70, true) == 120);
}

/* Takes names and texts by turns, and returns the limits that such a machine has. */
static struct ce_limits limits_with(struct ce_arena *arena, const char *const *files,
                                    uint64_t *available)
{
    struct ce_error err;
    const char *root;
    EXPECT(ce_os_make_unique_folder(arena, ce_path_join(arena, ce_os_temporary_folder(), "limits"),
                                    &root, &err));
    for (; *files; files += 2) {
        const char *path = ce_path_join(arena, root, files[0]);
        EXPECT(ce_make_parents(path, &err) &&
               ce_write_new_file(path, files[1], strlen(files[1]), &err));
    }
    const struct ce_limits limits = ce_os_limits(arena, root);
    *available = ce_os_available_memory(&limits);
    EXPECT(ce_remove_tree(root, &err));
    return limits;
}

#define MEMINFO "proc/meminfo", "MemTotal:  1000 kB\nMemFree:  1 kB\nMemAvailable:  900 kB\n"

TEST(the_limits_are_the_lowest_of_a_cgroup_and_those_above_it)
{
    /* clang-format off */
    static const char *const files[] = {
        MEMINFO,
        "proc/self/cgroup", "0::/job:1/step\n",
        "sys/fs/cgroup/job:1/step/memory.max", "max\n",
        "sys/fs/cgroup/job:1/step/cpu.max", "max 100000\n",
        "sys/fs/cgroup/job:1/memory.max", "9000\n",
        "sys/fs/cgroup/job:1/memory.high", "8000\n",
        "sys/fs/cgroup/job:1/memory.current", "7000\n",
        "sys/fs/cgroup/job:1/memory.stat", "anon 6700\ninactive_file 100\nactive_file 200\n",
        "sys/fs/cgroup/job:1/cpu.max", "50000 100000\n",
        NULL};
    /* clang-format on */
    uint64_t available;
    const struct ce_limits limits = limits_with(arena, files, &available);
    EXPECT(limits.memory == 8000 && limits.processors == 1 && available == 1300);
}

TEST(a_container_with_the_first_version_of_cgroups_has_its_own_at_the_top)
{
    /* clang-format off */
    static const char *const files[] = {
        MEMINFO,
        "proc/self/cgroup", "5:memory:/docker/1\n4:cpu,cpuacct:/docker/1\n0::/\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes", "8000\n",
        "sys/fs/cgroup/memory/memory.usage_in_bytes", "7000\n",
        "sys/fs/cgroup/memory/memory.stat", "active_file 1\ntotal_active_file 500\n",
        "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000\n",
        "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n",
        NULL};
    /* clang-format on */
    uint64_t available;
    const struct ce_limits limits = limits_with(arena, files, &available);
    EXPECT(limits.memory == 8000 && limits.processors == 1 && available == 1500);
}

TEST(without_a_limit_the_machine_is_the_limit)
{
    /* clang-format off */
    static const char *const files[] = {
        MEMINFO,
        "proc/self/cgroup", "5:memory:/\n4:cpu:/\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n",
        "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n",
        NULL};
    /* clang-format on */
    uint64_t available;
    const struct ce_limits limits = limits_with(arena, files, &available);
    EXPECT(limits.memory == 1000 * CE_KIB && available == 900 * CE_KIB);
    EXPECT(limits.processors == ce_os_processors());
}
