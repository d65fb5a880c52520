/* Preloaded into the program to stop it just before it publishes its first entry. */
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

int link(const char *from, const char *to)
{
    static bool stopped;
    if (!stopped && strstr(to, "/entries/")) {
        stopped = true;
        raise(SIGSTOP);
    }
    return ((__typeof__(&link))dlsym(RTLD_NEXT, "link"))(from, to);
}
