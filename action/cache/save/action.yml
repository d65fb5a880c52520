name: Save with cudaenv
description: Saves files now.
inputs:
  path:
    description: Files to cache, one pattern on each line, with ~, *, ** and ! to exclude.
    required: true
  key:
    description: The entry's key. It may hold cudaenv's placeholders, such as {os} and {cuda}.
    required: true
  enableCrossOsArchive:
    description: On Windows, use the same entries as other systems.
    default: "false"
  inputs:
    description: Sources whose times should follow their content, so that only changes are rebuilt.
  allow-outside-links:
    description: Accept symbolic links that point outside the paths.
    default: "true"
  replace:
    description: Save even if the key exists, and overwrite that entry.
    default: "false"
  read-only:
    description: Change nothing in the cache.
    default: "false"
  remote:
    description: Another remote than GitHub's cache. Without it, CUDAENV_CACHE_REMOTE decides.
  job-summary:
    description: Add a table about this step to the job summary.
    default: "true"
  cudaenv-path:
    description: The program to run. Without it, the action takes the one on PATH or gets its own.
  upload-chunk-size:
    description: It has no effect, and is accepted because actions/cache takes it.
runs:
  using: node24
  main: main.js
