/* Installing and removing toolkits. A failure leaves every installed toolkit as it was. */
#ifndef CUDAENV_TOOLKIT_INSTALL_H
#define CUDAENV_TOOLKIT_INSTALL_H

#include "cudaenv/toolkit/plan.h"

struct ce_installation {
    struct ce_toolkit toolkit;
    bool existed;
    bool changed; /* false when it was already installed as asked */
    uint64_t downloaded;
};

/* Tries the sources in order. One that is out of reach or lacks the release gives way to the next
 * with a notice; wrong bytes end the run. */
bool ce_install(const struct ce_context *context, const struct ce_install_request *request,
                struct ce_installation *result, struct ce_error *err);
/* What ce_install would install, with addresses. Writes nothing but the kept manifest. */
bool ce_install_plan(const struct ce_context *context, const struct ce_install_request *request,
                     struct ce_installation *result, struct ce_error *err);
/* All that the first source to answer has of the release. */
bool ce_install_available(const struct ce_context *context,
                          const struct ce_install_request *request,
                          struct ce_release_contents *available, struct ce_error *err);
/* `wanted` must match exactly one toolkit. Its components stay in the store until a gc. */
bool ce_uninstall(const struct ce_context *context, const struct ce_platform *platform,
                  struct ce_version wanted, struct ce_version *removed, struct ce_error *err);

#endif
