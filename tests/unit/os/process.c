#include "../unit.h"

#include "cudaenv/base/context.h"
#include "cudaenv/os/os.h"

static bool run_script(const char *script, struct ce_process process, int *status,
                       struct ce_error *err)
{
    const char *words[] = {"/bin/sh", "-c", script};
    process.arguments = &(struct ce_strings){.items = words, .count = CE_COUNT(words)};
    return ce_os_run(&process, status, err);
}

/* A thread that missed its child's end would sleep until the timeout, and fail. */
static bool exit_with_index(void *arena, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    int status;
    return run_script(ce_format(arena, "exit %zu", index),
                      (struct ce_process){.timeout_seconds = 60}, &status, err) &&
           status == (int)index;
}

TEST(each_thread_is_woken_for_its_own_child)
{
    struct ce_error err;
    EXPECT(ce_parallel(8, 100, exit_with_index, arena, &err));
}

TEST(a_silent_program_is_killed_at_its_timeout)
{
    struct ce_error err;
    int status, signal = 0;
    EXPECT(!run_script("exec sleep 600",
                       (struct ce_process){.timeout_seconds = 1, .ended_by = &signal}, &status,
                       &err));
    EXPECT(strstr(err.message, "did not finish within 1 s") && signal == 9);
}

TEST(a_program_reports_what_it_took)
{
    struct ce_process_usage usage = {0};
    struct ce_error err;
    int status;
    EXPECT(run_script("i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done",
                      (struct ce_process){.usage = &usage}, &status, &err));
    EXPECT(usage.cpu_time > CE_SECOND / 200 && usage.peak_memory > 100 * CE_KIB);
}
