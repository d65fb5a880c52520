/* The ways to get a toolkit. A failure leaves every installed toolkit as it was. */
#ifndef CUDAENV_TOOLKIT_INSTALL_INSTALL_H
#define CUDAENV_TOOLKIT_INSTALL_INSTALL_H

#include "cudaenv/toolkit/install/request.h"

struct ce_installation {
    struct ce_toolkit toolkit;
    bool existed;
    bool changed; /* It is false when the toolkit was already installed as asked. */
    uint64_t downloaded;
};

/* Installs or changes the toolkit, trying the sources in order. A source that is out of reach or
 * lacks the release gives way to the next with a notice, but wrong bytes end the run. A request
 * that needs no change succeeds on a read-only home too. */
bool ce_install(const struct ce_context *context, const struct ce_install_request *request,
                struct ce_installation *result, struct ce_error *err);
/* Gives what ce_install would install, with the archives' addresses. It writes nothing but the copy
 * of a manifest. */
bool ce_install_plan(const struct ce_context *context, const struct ce_install_request *request,
                     struct ce_installation *result, struct ce_error *err);

/* Plans `old`, which is one platform of a lock, with the changes that the request asks for. All
 * else stays: its source, components, companions' versions, headers and targets, and within one
 * release its very archives. A profile chooses the components anew. */
bool ce_plan_lock_edit(const struct ce_context *context, const struct ce_install_request *request,
                       const struct ce_toolkit *old, struct ce_toolkit *edited,
                       struct ce_error *err);
/* Gives all archives of the release, from the first source that answers. */
bool ce_install_available(const struct ce_context *context,
                          const struct ce_install_request *request,
                          struct ce_release_contents *available, struct ce_error *err);

/* Adopting registers a toolkit that something else installed. cudaenv only ever reads its files. */

struct ce_toolkits {
    CE_VECTOR(struct ce_toolkit);
};

/* `folder` is a toolkit, or any level of an HPC SDK, which may hold several. Unless `release` has
 * no parts, it takes the place of the one that the toolkit states. After a failure, `adopted` has
 * those that were registered before it. */
bool ce_adopt(const struct ce_context *context, const char *folder, struct ce_version release,
              struct ce_toolkits *adopted, struct ce_error *err);
/* Has the toolkit build a small program, and fails if that shows a fault of the toolkit itself. A
 * build that fails otherwise, as for want of a host compiler, only leaves `built` false. */
bool ce_adopted_can_build(const struct ce_context *context, const struct ce_toolkit *toolkit,
                          bool *built, struct ce_error *err);

/* Filling a folder with archives, so that CUDAENV_MIRROR can name it where there is no network. */

struct ce_mirror_result {
    size_t files;   /* the archives of the toolkit */
    uint64_t size;  /* of all of them */
    uint64_t added; /* the size of those that were missing or damaged */
};

/* Adds what it takes to install a planned toolkit to `folder`, which is an absolute path. With
 * `with_gcc`, that includes the gcc of "--host-compiler install".
 *
 * Files that are there are checked and kept. A file appears only once it is whole and checked, and
 * the toolkit enters the mirror's index last. After a failure, the same call resumes. */
bool ce_mirror_add(const struct ce_context *context, const char *folder,
                   const struct ce_toolkit *toolkit, bool with_gcc, struct ce_mirror_result *result,
                   struct ce_error *err);

#endif
