#include "cudaenv/toolkit/managed_gcc.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/home.h"
#include "supported.h"
#include "toolkit/source/conda/client.h"
#include "toolkit/source/conda/gcc.h"
#include "toolkit/store/ownership.h"
#include "toolkit/store/projects.h"

/* conda writes the folder's name into its files, so a compiler cannot be staged and renamed. This
 * file is written last, and marks a complete one. */
#define COMPLETE_MARKER ".cudaenv-whole"
/* This is the newest gcc to install, even for a toolkit that accepts a later one. */
#define NEWEST_GCC 14

static unsigned gcc_for(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    struct ce_supported_compilers supported = ce_supported_compilers_read(arena, toolkit);
    return CE_MIN(ce_newest_gcc(&supported), NEWEST_GCC);
}

/* From 12.8 on, the libraries need symbols of glibc 2.27. */
static const char *glibc_for(const struct ce_toolkit *toolkit)
{
    return ce_version_compare(toolkit->contents.release, (struct ce_version){{12, 8}, 2}) < 0
               ? "2.17"
               : "2.28";
}

static bool is_arm(const struct ce_toolkit *toolkit)
{
    const char *name = toolkit->contents.platform->name;
    return ce_equal(name, "linux-sbsa") || ce_equal(name, "linux-aarch64");
}

const char *ce_managed_gcc_name(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    return ce_format(arena, "%s-gcc-%u-glibc-%s", toolkit->contents.platform->name,
                     gcc_for(arena, toolkit), glibc_for(toolkit));
}

static const char *prefix_in(struct ce_arena *arena, const char *home,
                             const struct ce_toolkit *toolkit)
{
    return ce_format(arena, "%s/" CE_COMPILERS_FOLDER "/%s", home,
                     ce_managed_gcc_name(arena, toolkit));
}

const char *ce_managed_gcc_path(const struct ce_context *context, const struct ce_toolkit *toolkit)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings homes = ce_homes(context);
    CE_EACH (home, &homes) {
        const char *prefix = prefix_in(arena, *home, toolkit);
        if (ce_type_of(ce_path_join(arena, prefix, COMPLETE_MARKER)) != CE_ABSENT)
            return ce_os_executable(arena, ce_format(arena, "%s/bin/%s-conda-linux-gnu-g++", prefix,
                                                     is_arm(toolkit) ? "aarch64" : "x86_64"));
    }
    return NULL;
}

static bool create(const struct ce_context *context, struct ce_home_session *session,
                   const struct ce_toolkit *toolkit, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *prefix = prefix_in(arena, context->home, toolkit),
               *system = is_arm(toolkit) ? "linux-aarch64" : "linux-64",
               *packages = ce_home_stage(context, session);
    struct ce_strings wanted =
        ce_words(arena,
                 ce_format(arena, "gxx_impl_%s=%u sysroot_%s=%s", system, gcc_for(arena, toolkit),
                           system, glibc_for(toolkit)),
                 " ");
    ce_log(context, CE_STATUS, "Installing gcc %u with the headers of glibc %s",
           gcc_for(arena, toolkit), glibc_for(toolkit));
    bool mirrored;
    return ce_home_may_replace(context, prefix, err) &&
           ce_home_retire(context, session, prefix, err) && ce_make_parents(prefix, err) &&
           ce_make_folders(packages, err) &&
           ce_conda_gcc_from_mirror(context, toolkit->contents.platform, toolkit->contents.release,
                                    prefix, &mirrored, err) &&
           (mirrored || ce_conda_create(context, prefix, packages, &wanted, err)) &&
           ce_os_flush_volume(prefix, err) &&
           ce_write_new_file(ce_path_join(arena, prefix, COMPLETE_MARKER), "1\n", 2, err);
}

bool ce_managed_gcc_install(const struct ce_context *context, const struct ce_toolkit *toolkit,
                            struct ce_error *err)
{
    struct ce_home_session session;
    bool ok = ce_home_begin(context, &session, err) &&
              (ce_managed_gcc_path(context, toolkit) || create(context, &session, toolkit, err));
    ce_home_end(&session);
    ce_prefix_note_use(context, toolkit);
    return ok || ce_wrap(err, "cannot install a host compiler");
}
