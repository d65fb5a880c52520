/* What the entry's encoder and decoder agree on. */
#ifndef CUDAENV_CACHE_FORMAT_ENTRY_FORMAT_H
#define CUDAENV_CACHE_FORMAT_ENTRY_FORMAT_H

#define CE_ENTRY_MAGIC "cudaenvE"
#define CE_ENTRY_MAGIC_SIZE 8
#define CE_ENTRY_FORMAT 1

#endif
