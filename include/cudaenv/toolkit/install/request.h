/* What the user asks an install to do. */
#ifndef CUDAENV_TOOLKIT_INSTALL_REQUEST_H
#define CUDAENV_TOOLKIT_INSTALL_REQUEST_H

#include "cudaenv/toolkit/catalog/catalog.h"
#include "cudaenv/toolkit/home/toolkit.h"
#include "cudaenv/toolkit/source/source.h"

struct ce_platforms {
    CE_VECTOR(const struct ce_platform *);
};

/* A source that has failed in this run, and is not asked for a part again. */
struct ce_outage {
    const char *source;
    const char *cause;
};

struct ce_outages {
    CE_VECTOR(struct ce_outage);
};

struct ce_install_request {
    struct ce_version version;
    /* Unless this is empty, `version` means the newest of these releases that matches it. */
    struct ce_versions allowed;
    const struct ce_platform *platform;

    struct ce_sources sources;
    /* The user named the sources for this run, so they may replace an installed toolkit's. */
    bool sources_given;
    /* A part that the user names may come from these too, if `sources` lack it. */
    struct ce_sources lenders;
    struct ce_outages *outages; /* The install sets this. With NULL, no part is borrowed. */
    struct ce_installer_file installer;

    /* Without a profile, an installed toolkit keeps its components and a new one gets the default
     * profile. */
    bool profile_given;
    enum ce_profile profile;
    /* These hold names as the user wrote them. `without` may also name a target's platform. */
    struct ce_strings with;
    struct ce_strings without;
    struct ce_strings headers;
    struct ce_platforms targets;
    /* A component or target that the sources lack is left out, and is no error. */
    bool takes_what_there_is;

    /* It is "auto", a path, or NULL to keep the installed toolkit's setting. */
    const char *host_compiler;
    /* If it is set, exactly its archives are installed, with the developer's tools that `with`
     * adds to them and `without` takes away again. */
    const struct ce_toolkit *locked;
    const char *lock_path; /* This is the absolute path of the file that `locked` is from. */
    /* The plan is made as if nothing were installed, or only `basis` if that is set. */
    bool afresh;
    const struct ce_toolkit *basis;
    /* If this absolute path is set, the toolkit is copied there and not installed in the home. */
    const char *prefix;

    /* Optional. It is called with each plan that changes a toolkit, before any archive is read. */
    void (*before_download)(void *user, const struct ce_toolkit *planned);
    void *user;
};

/* Finding out which CUDA a PyTorch was built with. */

/* ATen's CUDA headers include the headers of these libraries. */
#define CE_TORCH_HEADERS "cublas curand cusolver cusparse"

struct ce_torch {
    const char *version;
    struct ce_version cuda; /* PyTorch states the major and the minor number. */
    const char *folder;
};

/* `python` is an interpreter, the folder of an environment, or NULL for the one on PATH. It is run
 * to find the torch package, which is read but never imported: that takes seconds, and fails where
 * a library is missing. */
bool ce_torch_find(const struct ce_context *context, const char *python, struct ce_torch *torch,
                   struct ce_error *err);
/* Returns the entries, such as "9.0a", that its extension builder takes in TORCH_CUDA_ARCH_LIST.
 * The list is empty if they cannot be found. */
struct ce_strings ce_torch_architectures(struct ce_arena *arena, const struct ce_torch *torch);

/* Adds the names that ask for these components again, with each companion in its version. */
void ce_plan_add_names(struct ce_arena *arena, const struct ce_archives *archives,
                       struct ce_strings *names);
/* Makes the request select the components that `model` has, as far as its platform has them. */
void ce_plan_ask_for_the_same(struct ce_arena *arena, const struct ce_toolkit *model,
                              struct ce_install_request *request);

/* Tells whether all that the request selects is debuggers, profilers or binary utilities. */
bool ce_request_is_for_tools(struct ce_arena *arena, const struct ce_install_request *request);
/* Tells whether the request has a profile, or names a component or a target. */
bool ce_request_selects(const struct ce_install_request *request);

#endif
