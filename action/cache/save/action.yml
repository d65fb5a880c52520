name: Save with cudaenv
description: Saves files now.
inputs:
  path:
    description: Files to cache, one pattern on each line, with ~, *, ** and ! to exclude.
    required: true
  key:
    description: The entry's key, which matches exactly. It may hold cudaenv's placeholders.
    required: true
  enableCrossOsArchive:
    description: On Windows, use the same entries as other systems.
    default: "false"
  inputs:
    description: Sources whose times should follow their content, so that only changes are rebuilt.
  allow-outside-links:
    description: Accept symbolic links that point outside the paths.
    default: "false"
  read-only:
    description: Change nothing in the cache.
    default: "false"
  remote:
    description: Another remote than GitHub's cache. Without it, CUDAENV_CACHE_REMOTE decides.
  cudaenv-path:
    description: The program. Without it, the one on PATH is used, or else this checkout is built.
  upload-chunk-size:
    description: Has no effect.
runs:
  using: node24
  main: main.js
