#include "client.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/net/address.h"

/* Returns the end of the client's output on one line, with no credentials in its addresses. */
static const char *output_tail(struct ce_arena *arena, const char *output)
{
    struct ce_strings words = ce_words(arena, output, " \t\r\n'\""), last = {0};
    for (size_t i = words.count > 60 ? words.count - 60 : 0; i < words.count; i++) {
        const char *url = strstr(words.items[i], "http");
        CE_PUSH(arena, &last,
                url && ce_address_is_remote(url) ? ce_address_show(arena, url) : words.items[i]);
    }
    return ce_join(arena, &last, " ");
}

bool ce_client_run(const struct ce_context *context, const struct ce_strings *arguments,
                   const struct ce_strings *environment, const char *registry, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    if (context->offline) {
        ce_error_set(err, CE_UNREACHABLE, "--offline forbids downloading the packages");
        return ce_hint(err, "run the command once without --offline");
    }
    const char *name = ce_path_name(arguments->items[0]);
    ce_log(context, CE_STATUS, "Downloading from %s with %s", registry, name);
    ce_log(context, CE_DETAIL, "%s", ce_join(arena, arguments, " "));
    struct ce_buf output = {0};
    int status = 0;
    bool ok = ce_os_run(
        &(struct ce_process){.arguments = arguments, .environment = environment, .output = &output},
        &status, err);
    const char *printed = ce_buf_finish(&output, arena);
    if (!ok || status == 0)
        return ok;
    ce_error_set(err, CE_UNREACHABLE, "%s failed with status %d: %s", name, status,
                 output_tail(arena, printed));
    return ce_hint(err, "check that it reaches %s and that the disk has room", registry);
}

struct search {
    struct ce_arena *arena;
    struct ce_archives *archives;
};

/* Clients differ in how deep below their folder they keep a download. */
static bool note_download(void *user, const char *path, const char *relative,
                          const struct ce_stat *stat, struct ce_error *err)
{
    (void)err;
    const struct search *search = user;
    CE_EACH (archive, search->archives)
        if (stat->type == CE_REGULAR &&
            ce_equal(ce_path_name(relative), ce_path_name(archive->file)))
            archive->address = ce_copy(search->arena, path);
    return true;
}

bool ce_client_find_downloads(struct ce_arena *arena, const char *folder, const char *variable,
                              struct ce_archives *archives, struct ce_error *err)
{
    if (!ce_walk(folder, note_download, &(struct search){arena, archives}, err))
        return false;
    CE_EACH (archive, archives) {
        if (!archive->address) {
            ce_error_set(err, CE_NOT_FOUND, "the client did not download %s", archive->file);
            return ce_hint(err, "set %s, so that cudaenv downloads the packages itself", variable);
        }
    }
    return true;
}
