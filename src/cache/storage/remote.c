#include "remote.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "listing_file.h"

extern const struct ce_remote_kind ce_remote_s3, ce_remote_webdav, ce_remote_folder,
    ce_remote_github;

static const struct ce_remote_kind *const kinds[] = {
    &ce_remote_s3,
    &ce_remote_webdav,
    &ce_remote_folder,
    &ce_remote_github,
};

static bool fail_unknown(struct ce_arena *arena, struct ce_error *err)
{
    struct ce_strings examples = {0};
    for (size_t i = 0; i < CE_COUNT(kinds); i++)
        CE_PUSH(arena, &examples, kinds[i]->example);
    ce_error_set(err, CE_USAGE, "the remote is not an address that cudaenv knows");
    return ce_hint(err, "give %s or local", ce_join(arena, &examples, ", "));
}

static const struct ce_remote_kind *kind_of(struct ce_arena *arena, const char **address)
{
    *address = strstr(*address, "://") ? ce_trim(arena, *address) : *address;
    const char *lower = ce_lower(arena, *address);
    for (size_t i = 0; i < CE_COUNT(kinds); i++)
        if (kinds[i]->accepts(lower))
            return kinds[i];
    return NULL;
}

bool ce_remote_open(const struct ce_context *context, const char *address, struct ce_remote *remote,
                    struct ce_error *err)
{
    const struct ce_remote_kind *kind = kind_of(context->arena, &address);
    if (!kind)
        return fail_unknown(context->arena, err);
    if (!kind->open(context, address, &remote->storage, &remote->name, err))
        return false;
    if (kind->keeps_listing_files)
        remote->storage = ce_storage_with_listing_files(context, remote->storage);
    remote->uses_network = kind->uses_network;
    return true;
}

const char *ce_remote_place_of_results(struct ce_arena *arena, const char *address)
{
    const struct ce_remote_kind *kind = kind_of(arena, &address);
    if (!kind || kind->keeps_only_entries)
        return NULL;
    const struct ce_strings names = ce_words(arena, kind->variables ? kind->variables : "", " ");
    CE_EACH (name, &names) {
        const char *value = ce_os_variable(*name);
        address = ce_format(arena, "%s\n%s", address, value ? value : "");
    }
    return address;
}
