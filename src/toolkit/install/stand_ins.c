#include "cudaenv/toolkit/install/stand_ins.h"

#include "assemble.h"
#include "cudaenv/base/environment.h"
#include "cudaenv/core/text.h"
#include "fill.h"

static bool lacks_stand_ins(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    return ce_type_of(ce_path_join(arena, toolkit->root, CE_STEPS_FOLDER)) == CE_ABSENT &&
           ce_os_executable(arena, ce_path_join(arena, toolkit->root, "bin/cudafe++"));
}

void ce_toolkit_add_stand_ins(const struct ce_context *context, const struct ce_toolkit *toolkit)
{
    if (!toolkit->home || ce_toolkit_is_shared(context, toolkit) ||
        ce_is_adopted(&toolkit->contents) || !lacks_stand_ins(context->arena, toolkit) ||
        !ce_os_can_write(toolkit->root))
        return;
    struct ce_context offline = *context;
    offline.offline = true;
    offline.component_cache = (struct ce_component_cache){0};
    struct ce_home_session session;
    struct ce_toolkit previous, changed;
    struct ce_error err;
    struct ce_filled filled;
    /* Another process may have changed the toolkit before this one got the lock. */
    bool ok = ce_home_begin(&offline, &session, &err) &&
              ce_toolkit_open_at(&offline, toolkit->root, &previous, &err);
    if (ok && lacks_stand_ins(context->arena, &previous)) {
        changed = previous;
        ok = ce_store_fill(&offline, &session, &changed, CE_CHECK_METADATA, &filled, &err) &&
             ce_assemble(&offline, &session, &changed, &previous, CE_KEEP_EDITS, &err);
    }
    ce_home_end(&session);
    if (!ok)
        ce_log(context, CE_NOTICE, "the compile cache cannot get behind the nvcc in %s: %s",
               toolkit->root, err.message);
}
