/* A resumable download of a file whose SHA-256 is known.
 *
 * The bytes go to downloads/SHA256.part in the home. An unfinished file stays there, and the next
 * download of the same digest goes on at its end. The caller removes a finished one. */
#ifndef CUDAENV_NET_DOWNLOAD_H
#define CUDAENV_NET_DOWNLOAD_H

#include "cudaenv/base/crypto.h"
#include "cudaenv/net/http.h"
#include "cudaenv/os/os.h"

/* The caller sets the members down to `cancelled`, and the rest start as zero. */
struct ce_download {
    const char *url;
    const char *name; /* what messages call the file */
    struct ce_digest sha256;
    uint64_t size; /* 0 when it is unknown; the file may then have up to 64 GiB */
    /* Optional. It is called after each write, and ends the download by failing. `total` is 0 when
     * neither the caller nor the server gave a size. */
    bool (*on_progress)(void *user, uint64_t received, uint64_t total, struct ce_error *err);
    void *user;
    const atomic_bool *cancelled; /* optional; once true, the download ends as CE_INTERRUPTED */

    const char *path;
    struct ce_file file; /* other threads may read the bytes that on_progress has announced */
    uint64_t received;
    uint64_t total;
    bool resumed; /* an earlier run left some of the bytes */
};

/* Does the whole job: checks that the disk has room, downloads with a line of progress, and checks
 * the digest. A wrong file is CE_INTEGRITY and is removed, but one that was resumed is first
 * downloaded once more from its start. This function sets `on_progress` itself. */
bool ce_download_verified(const struct ce_context *context, struct ce_download *download,
                          struct ce_error *err);

/* The same in steps, for a caller that reads and hashes the file while it grows. */

/* Creates or opens the file, and sets `received` to what it holds already. */
bool ce_download_open(const struct ce_context *context, struct ce_download *download,
                      struct ce_error *err);
/* Downloads what the file lacks. Where the size is known, any other is CE_INTEGRITY. */
bool ce_download_run(struct ce_http *http, struct ce_download *download, struct ce_error *err);
/* Closes the file, and removes it if it is empty. Accepts a download that was never opened. */
void ce_download_close(struct ce_download *download);
/* Both fail with CE_INTEGRITY when `actual` is not what the download expects. They need no open
 * file, so they serve for local archives too. */
bool ce_download_check_size(const struct ce_download *download, uint64_t actual,
                            struct ce_error *err);
bool ce_download_check_digest(const struct ce_download *download, const struct ce_digest *actual,
                              struct ce_error *err);

#endif
