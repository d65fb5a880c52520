/* Variables, standard folders, clocks, the terminal and loadable libraries. */
#include "cudaenv/core/text.h"
#include "posix.h"

#include <dlfcn.h>
#include <locale.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

const char ce_os_list_separator = ':';

char **ce_os_start(char **arguments)
{
    /* libarchive converts names by the locale, and containers usually set none. Old C libraries
     * lack C.UTF-8. Numbers and messages stay as in the C locale. */
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        setlocale(LC_CTYPE, "");
    return arguments;
}

const char *ce_os_for_cmd(struct ce_arena *arena, const char *text)
{
    (void)arena;
    return text;
}

bool ce_os_user_variables(struct ce_arena *arena, struct ce_strings *variables,
                          struct ce_error *err)
{
    (void)arena, (void)variables;
    return ce_os_set_user_variable(NULL, NULL, err);
}

bool ce_os_set_user_variable(const char *name, const char *value, struct ce_error *err)
{
    (void)name, (void)value;
    ce_error_set(err, CE_USAGE, "only Windows keeps variables for a user");
    return ce_hint(err, "put eval \"$(cudaenv env)\" into your shell's profile");
}

void ce_os_announce_user_variables(void)
{
}

const char *ce_os_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

struct ce_strings ce_os_environment(struct ce_arena *arena)
{
    struct ce_strings variables = {0};
    for (char **variable = environ; *variable; variable++)
        CE_PUSH(arena, &variables, *variable);
    return variables;
}

bool ce_os_current_folder(struct ce_arena *arena, const char **path, struct ce_error *err)
{
    char *current = getcwd(NULL, 0);
    if (!current)
        return ce_posix_fail(err, "find", "the current folder");
    *path = ce_copy(arena, current);
    free(current);
    return true;
}

/* The XDG specification says to ignore a relative path. */
static const char *xdg_folder(struct ce_arena *arena, const char *variable, const char *usual)
{
    const char *chosen = ce_os_variable(variable), *home = ce_os_variable("HOME");
    if (chosen && ce_os_is_absolute(chosen))
        return chosen;
    return home ? ce_format(arena, "%s/%s", home, usual) : NULL;
}

const char *ce_os_data_folder(struct ce_arena *arena)
{
    return xdg_folder(arena, "XDG_DATA_HOME", ".local/share");
}

const char *ce_os_cache_folder(struct ce_arena *arena)
{
    return xdg_folder(arena, "XDG_CACHE_HOME", ".cache");
}

const char *ce_os_user_folder(struct ce_arena *arena)
{
    return ce_os_variable("HOME") ? ce_copy(arena, ce_os_variable("HOME")) : NULL;
}

const char *ce_os_temporary_folder(void)
{
    const char *chosen = ce_os_variable("TMPDIR");
    return chosen ? chosen : "/tmp";
}

const char *ce_os_host_name(struct ce_arena *arena)
{
    char name[256] = "";
    return ce_copy(arena, gethostname(name, sizeof name - 1) == 0 ? name : "");
}

const char *ce_os_platform(void)
{
#if defined(__x86_64__)
    return "linux-x86_64";
#elif defined(__aarch64__)
    return "linux-sbsa";
#elif defined(__powerpc64__)
    return "linux-ppc64le";
#else
#error "NVIDIA publishes no CUDA toolkit for this processor"
#endif
}

const char *ce_os_glibc_version(void)
{
#ifdef __GLIBC__
    return gnu_get_libc_version();
#else
    return NULL;
#endif
}

/* Without /proc, the clocks give the minute of the boot. Setting the time changes it, which costs
 * only a check. */
const char *ce_os_boot_id(struct ce_arena *arena)
{
    struct ce_file file;
    struct ce_error ignored;
    char id[36];
    size_t size = 0;
    if (ce_os_open("/proc/sys/kernel/random/boot_id", CE_OPEN_READ, &file, &ignored))
        ce_os_read(&file, 0, id, sizeof id, &size, &ignored);
    ce_os_close_quietly(&file);
    return size ? ce_copy_bytes(arena, id, size)
                : ce_format(arena, "%u",
                            (unsigned)((ce_os_now() - ce_os_ticks()) / (60 * CE_SECOND)));
}

unsigned ce_os_processors(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (unsigned)CPU_COUNT(&allowed);
    return (unsigned)CE_MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

int64_t ce_os_ticks(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * CE_SECOND + now.tv_nsec;
}

int64_t ce_os_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * CE_SECOND + now.tv_nsec;
}

void ce_os_sleep(int64_t nanoseconds)
{
    struct timespec pause = ce_posix_time(nanoseconds);
    nanosleep(&pause, NULL);
}

unsigned ce_os_terminal_width(void)
{
    const char *terminal = ce_os_variable("TERM");
    struct winsize size;
    if (!terminal || ce_equal(terminal, "dumb") || ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : 80;
}

bool ce_os_stdout_is_terminal(void)
{
    return isatty(STDOUT_FILENO);
}

bool ce_os_load(enum ce_library library, const struct ce_symbol *symbols, size_t count,
                struct ce_error *err)
{
    static const char *const names[] = {
        [CE_LIBRARY_ARCHIVE] = "libarchive.so.13", [CE_LIBRARY_CURL] = "libcurl.so.4",
        [CE_LIBRARY_EXPAT] = "libexpat.so.1",      [CE_LIBRARY_PROTOBUF] = "libprotobuf-c.so.1",
        [CE_LIBRARY_CUDA_DRIVER] = "libcuda.so.1",
    };
    void *handle = dlopen(names[library], RTLD_LAZY);
    if (!handle)
        return ce_fail(err, CE_NOT_FOUND, "%s", dlerror());
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(handle, symbols[i].name);
        if (!address)
            return ce_fail(err, CE_FAILED, "%s lacks %s", names[library], symbols[i].name);
        memcpy(symbols[i].pointer, &address, sizeof address);
    }
    return true;
}
