/* The files of manifests/ and selftest-kernels/, built into the program by scripts/embed. */
#ifndef CUDAENV_BASE_EMBEDDED_H
#define CUDAENV_BASE_EMBEDDED_H

struct ce_embedded_file {
    const char *path;
    const unsigned char *text;
};

/* The last item has a NULL path. */
extern const struct ce_embedded_file ce_embedded_files[];

#endif
