/* The files in a toolkit's CE_RECORD_FOLDER: the record, which says what the toolkit was made from,
 * and the listings, which say what its files should be. cudaenv(5) describes the formats. */
#ifndef CUDAENV_TOOLKIT_STORE_RECORD_H
#define CUDAENV_TOOLKIT_STORE_RECORD_H

#include "cudaenv/toolkit/toolkit.h"

/* A tree that is changed in place has its new files here until they are moved in. */
#define CE_RECORD_STAGING CE_RECORD_FOLDER "/staging"
/* A tree that was published without a flush has this file, which holds the id of that boot. */
#define CE_RECORD_UNFLUSHED CE_RECORD_FOLDER "/unflushed"

/* Creates the record in a staged tree, whose CE_RECORD_FOLDER must exist. */
bool ce_record_write(struct ce_arena *arena, const struct ce_toolkit *toolkit, const char *staged,
                     struct ce_error *err);
/* Fills in `toolkit` from the record in `folder`. The release and the platform are read only if the
 * caller has left the platform NULL: in a home, the folder's name states them, and cudaenv 0.1.0
 * stated them nowhere else. An absent or damaged record is CE_INTEGRITY. */
bool ce_record_read(struct ce_arena *arena, const char *folder, struct ce_toolkit *toolkit,
                    struct ce_error *err);

/* Returns the path in a toolkit of the listing for one archive. With NULL, it is the listing of the
 * files that cudaenv generated. */
const char *ce_record_listing(struct ce_arena *arena, const struct ce_archive *archive);
/* Gives the entries of the listings in `folder`. Where two have one path, the one that the tree got
 * comes first. Returns false if the record or a listing is lost, and still gives all others. */
bool ce_record_files(struct ce_arena *arena, const char *folder, struct ce_listing *files);

#endif
