/* Who may read the local cache. It holds copies of files that may be private, so each file in it
 * that has content is made for its owner alone. Where the local cache's folder lets a group or
 * everyone write, it is shared on purpose, and they may read its files too. */
#ifndef CUDAENV_CACHE_STORAGE_FOLDER_H
#define CUDAENV_CACHE_STORAGE_FOLDER_H

#include "cudaenv/os/os.h"
#include "storage.h"

/* Creates and opens a file of the local cache in `root`, with any folders that it needs. A taken
 * name is CE_EXISTS. The caller closes the file, also after a failure. */
bool ce_local_create_file(const char *root, const char *path, struct ce_file *file,
                          struct ce_error *err);
/* Takes from a file the readers that a new one would not have, if this user owns it. */
void ce_local_restrict_file(const char *root, const char *path);
/* Lets everyone read a file that holds nothing private, as far as its folder does. */
void ce_local_release_file(const char *path);

/* Returns the storage in a folder, which need not exist yet. `shared` means that other machines use
 * it too, so that the umask decides who may read its objects. */
struct ce_storage *ce_folder_storage(const struct ce_context *context, const char *folder,
                                     bool shared);

#define CE_ALL_READ 0044u
#define CE_ALL_ENTER 0011u
/* Tells whether the mode of what the path leads to has all of these bits. */
bool ce_path_grants(const char *path, uint32_t rights);

#endif
