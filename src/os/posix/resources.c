/* Limits from /proc and from cgroups of both versions, and make's jobserver. */
#include "cudaenv/os/resources.h"

#include "cudaenv/core/text.h"
#include "posix.h"
#include "signals.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define DEPTH_LIMIT 8

/* Returns "" for a file that cannot be read. */
static const char *text_of(struct ce_arena *arena, const char *folder, const char *name)
{
    struct ce_buf text = {0};
    char block[4 * CE_KIB];
    int file = open(ce_format(arena, "%s/%s", folder, name), O_RDONLY | O_CLOEXEC);
    for (ssize_t size; file >= 0 && (size = read(file, block, sizeof block)) > 0;)
        ce_buf_add_bytes(&text, block, (size_t)size);
    if (file >= 0)
        close(file);
    return ce_buf_finish(&text, arena);
}

/* Returns the number after the label that starts a line, or 0. "max" and -1 read as 0 too. */
static uint64_t number_after(const char *text, const char *label)
{
    for (const char *line = text; line; line = strchr(line, '\n'), line += line != NULL)
        if (ce_after(line, label))
            return (uint64_t)CE_MAX(strtoll(ce_after(line, label), NULL, 10), 0);
    return 0;
}

/* The two versions have other names for a file, and a cgroup has only one of them. */
static uint64_t number_in(struct ce_arena *arena, const char *group, const char *name,
                          const char *first_versions_name)
{
    const char *text = text_of(arena, group, name);
    return number_after(*text ? text : text_of(arena, group, first_versions_name), "");
}

/* Adds a cgroup's folder and those above it. A container may be told its path on the host, of which
 * only the last cgroup is mounted, as the top. */
static void add_with_parents(struct ce_arena *arena, const char *top, const char *path,
                             struct ce_strings *groups)
{
    char *rest = ce_copy(arena, ce_equal(path, "/") ? "" : path);
    for (char *slash = rest + strlen(rest); slash; slash = strrchr(rest, '/')) {
        *slash = '\0';
        ce_strings_add_once(arena, groups, ce_format(arena, "%s%s", top, rest));
    }
}

/* Each line reads "number:controllers:path", and the second version names no controllers. */
static struct ce_strings own_groups(struct ce_arena *arena, const char *root)
{
    struct ce_strings groups = {0};
    const struct ce_strings lines = ce_words(arena, text_of(arena, root, "proc/self/cgroup"), "\n");
    CE_EACH (line, &lines) {
        const struct ce_strings fields = ce_split(arena, *line, ':');
        if (fields.count < 3)
            continue;
        const struct ce_strings controllers = ce_words(arena, fields.items[1], ",");
        if (!controllers.count || ce_strings_has(&controllers, "memory") ||
            ce_strings_has(&controllers, "cpu"))
            add_with_parents(arena, ce_format(arena, "%s/sys/fs/cgroup/%s", root, fields.items[1]),
                             strchr(strchr(*line, ':') + 1, ':') + 1, &groups);
    }
    return groups;
}

/* Above memory.high, the kernel slows a cgroup to a crawl. Returns 0 for no limit. */
static uint64_t memory_limit_of(struct ce_arena *arena, const char *group)
{
    uint64_t most = number_in(arena, group, "memory.max", "memory.limit_in_bytes");
    uint64_t high = number_after(text_of(arena, group, "memory.high"), "");
    return high && (!most || high < most) ? high : most;
}

/* Returns 0 for no limit. */
static uint64_t processor_limit_of(struct ce_arena *arena, const char *group)
{
    const char *both = text_of(arena, group, "cpu.max"), *second = strchr(both, ' ');
    uint64_t quota = number_after(second ? both : text_of(arena, group, "cpu.cfs_quota_us"), "");
    if (!quota)
        return 0;
    uint64_t period =
        number_after(second ? second : text_of(arena, group, "cpu.cfs_period_us"), "");
    return period ? (quota + period - 1) / period : 0;
}

struct ce_limits ce_os_limits(struct ce_arena *arena, const char *root)
{
    uint64_t machine = number_after(text_of(arena, root, "proc/meminfo"), "MemTotal:") * CE_KIB;
    if (!machine)
        machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    struct ce_limits limits = {.processors = ce_os_processors(), .memory = machine, .root = root};
    struct ce_buf pool = {0};
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        for (size_t i = 0; i < CPU_SETSIZE; i++)
            if (CPU_ISSET(i, &allowed))
                ce_buf_format(&pool, "%zu,", i);
    const struct ce_strings groups = own_groups(arena, root);
    CE_EACH (group, &groups) {
        uint64_t memory = memory_limit_of(arena, *group);
        uint64_t processors = processor_limit_of(arena, *group);
        bool limits_memory = memory && memory < machine;
        if (limits_memory) {
            limits.memory = CE_MIN(limits.memory, memory);
            CE_PUSH(arena, &limits.memory_groups, *group);
        }
        if (processors)
            limits.processors = (unsigned)CE_MIN(limits.processors, processors);
        /* Each container calls its own cgroup "/", so the inode tells them apart. */
        struct stat status;
        if ((limits_memory || processors) && stat(*group, &status) == 0)
            ce_buf_format(&pool, " %" PRIu64, (uint64_t)status.st_ino);
    }
    limits.pool = ce_buf_finish(&pool, arena);
    return limits;
}

static uint64_t available_in_group(struct ce_arena *arena, const char *group)
{
    const char *counts = text_of(arena, group, "memory.stat");
    uint64_t cached = strstr(counts, "\ntotal_") ? number_after(counts, "total_active_file ") +
                                                       number_after(counts, "total_inactive_file ")
                                                 : number_after(counts, "active_file ") +
                                                       number_after(counts, "inactive_file ") +
                                                       number_after(counts, "slab_reclaimable ");
    uint64_t used = number_in(arena, group, "memory.current", "memory.usage_in_bytes");
    uint64_t limit = memory_limit_of(arena, group);
    used -= CE_MIN(used, cached);
    return limit ? limit - CE_MIN(limit, used) : UINT64_MAX;
}

uint64_t ce_os_available_memory(const struct ce_limits *limits)
{
    struct ce_arena arena = {0};
    const char *counts = text_of(&arena, limits->root, "proc/meminfo");
    uint64_t available = strstr(counts, "MemAvailable:")
                             ? number_after(counts, "MemAvailable:") * CE_KIB
                             : limits->memory;
    CE_EACH (group, &limits->memory_groups) {
        uint64_t in_group = available_in_group(&arena, *group);
        available = CE_MIN(available, in_group);
    }
    ce_arena_free(&arena);
    return available;
}

static struct ce_strings children_of(struct ce_arena *arena, const char *id)
{
    return ce_words(arena, text_of(arena, "/proc", ce_format(arena, "%s/task/%s/children", id, id)),
                    " \n");
}

/* statm counts the pages of the whole address space, the resident ones, and those of files. */
static uint64_t pages_of(struct ce_arena *arena, const char *id, unsigned depth)
{
    const char *folder = ce_format(arena, "/proc/%s", id);
    const struct ce_strings counts = ce_words(arena, text_of(arena, folder, "statm"), " ");
    if (counts.count < 3)
        return 0;
    uint64_t resident = number_after(counts.items[1], "");
    uint64_t pages = resident - CE_MIN(resident, number_after(counts.items[2], ""));
    const struct ce_strings children = children_of(arena, id);
    CE_EACH (child, &children)
        pages += depth < DEPTH_LIMIT ? pages_of(arena, *child, depth + 1) : 0;
    return pages;
}

uint64_t ce_os_process_memory(int64_t process_id)
{
    struct ce_arena arena = {0};
    uint64_t pages = pages_of(&arena, ce_format(&arena, "%" PRId64, process_id), 0);
    ce_arena_free(&arena);
    return pages * (uint64_t)sysconf(_SC_PAGESIZE);
}

/* The state follows the name, which is in parentheses and may hold any byte. */
static bool is_stopped(struct ce_arena *arena, const char *id, unsigned depth)
{
    const char *rest = strrchr(text_of(arena, ce_format(arena, "/proc/%s", id), "stat"), ')');
    bool found = rest && ce_after(rest, ") T");
    const struct ce_strings children = children_of(arena, id);
    CE_EACH (child, &children)
        found = found || (depth < DEPTH_LIMIT && is_stopped(arena, *child, depth + 1));
    return found;
}

bool ce_os_process_is_suspended(int64_t process_id)
{
    struct ce_arena arena = {0};
    bool is_suspended = is_stopped(&arena, ce_format(&arena, "%" PRId64, process_id), 0);
    ce_arena_free(&arena);
    return is_suspended;
}

bool ce_os_is_memory_kill(int signal)
{
    return signal == SIGKILL;
}

/* Anyone can take a name in these folders first, so ours is used only if it is private. */
const char *ce_os_runtime_folder(struct ce_arena *arena)
{
    static const char *const parents[] = {"/dev/shm", "/tmp"};
    for (size_t i = 0; i < CE_COUNT(parents); i++) {
        const char *path = ce_format(arena, "%s/cudaenv-%u", parents[i], (unsigned)geteuid());
        struct stat status;
        mkdir(path, S_IRWXU);
        if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
            (status.st_mode & ACCESSPERMS) == S_IRWXU)
            return path;
    }
    return NULL;
}

/* The descriptor is open on both ends of the pipe, and is ours alone, so that it need not block. */
struct ce_jobserver {
    int pipe;
};

/* Where make has closed a descriptor, its number may be in use again for a file of ours. All of
 * those are closed on exec, unlike one that was inherited. */
static bool is_inherited(const char *number, struct stat *status)
{
    uint64_t descriptor;
    return ce_parse_u64(number, &descriptor) && descriptor <= INT_MAX &&
           fcntl((int)descriptor, F_GETFD) == 0 && fstat((int)descriptor, status) == 0;
}

struct ce_jobserver *ce_os_jobserver_open(struct ce_arena *arena, const char *address)
{
    const char *path = ce_after(address, "fifo:");
    const struct ce_strings ends = ce_split(arena, address, ',');
    struct stat status, other;
    if (!path && ends.count == 2 && is_inherited(ends.items[0], &status) &&
        is_inherited(ends.items[1], &other) && status.st_ino == other.st_ino)
        path = ce_format(arena, "/proc/self/fd/%s", ends.items[0]);
    if (!path || stat(path, &status) != 0 || !S_ISFIFO(status.st_mode))
        return NULL;
    struct ce_jobserver *jobserver = CE_NEW(arena, struct ce_jobserver, 1);
    jobserver->pipe = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (jobserver->pipe < 0)
        return NULL;
    ce_posix_widen_interrupts();
    return jobserver;
}

bool ce_os_jobserver_take(struct ce_jobserver *jobserver, char *token)
{
    return read(jobserver->pipe, token, 1) == 1;
}

/* The pipe has held this token before, so it has room. */
void ce_os_jobserver_give(struct ce_jobserver *jobserver, char token)
{
    ssize_t written = write(jobserver->pipe, &token, 1);
    (void)written;
}
