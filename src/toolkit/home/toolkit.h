/* Where toolkits are kept, and their records. */
#ifndef CUDAENV_TOOLKIT_HOME_TOOLKIT_PRIVATE_H
#define CUDAENV_TOOLKIT_HOME_TOOLKIT_PRIVATE_H

#include "cudaenv/toolkit/home/toolkit.h"
#include "store.h"

/* Returns the place of a release's tree in the user's own home. An adopted toolkit has only its
 * record there. */
const char *ce_toolkit_folder(const struct ce_context *context, const struct ce_platform *platform,
                              struct ce_version release);

/* Opens the tree of `locked`, which is one toolkit of a lock file. It fails as ce_toolkit_open
 * does. */
bool ce_toolkit_open_locked(const struct ce_context *context, const struct ce_toolkit *locked,
                            struct ce_toolkit *toolkit, struct ce_error *err);

/* The files in a toolkit's CE_RECORD_FOLDER: the record, which says what the toolkit was made from,
 * and the listings, which say what its files should be. cudaenv(5) describes the formats. */

/* A tree that is changed in place has its new files here until they are moved in. */
#define CE_RECORD_STAGING CE_RECORD_FOLDER "/staging"
/* A tree that was published without a flush has this file, which holds the id of that boot. */
#define CE_RECORD_UNFLUSHED CE_RECORD_FOLDER "/unflushed"

/* Creates the record in a staged tree, whose CE_RECORD_FOLDER must exist. */
bool ce_record_write(struct ce_arena *arena, const struct ce_toolkit *toolkit, const char *staged,
                     struct ce_error *err);

/* Returns the path in a toolkit of the listing for one archive. With NULL, it is the listing of the
 * files that cudaenv generated. */
const char *ce_record_listing(struct ce_arena *arena, const struct ce_archive *archive);
/* Gives the files of the listings in `folder`. Where two have one path, the one that the tree got
 * comes first. Returns false if the record or a listing is lost, and still gives all others. */
bool ce_record_files(struct ce_arena *arena, const char *folder, struct ce_listing *files);

#endif
