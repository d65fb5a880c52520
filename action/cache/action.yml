name: Cache with cudaenv
description: Restores files now, and saves them when the job has succeeded.
inputs:
  path:
    description: Files to cache, one pattern on each line, with ~, *, ** and ! to exclude.
    required: true
  key:
    description: The entry's key, which matches exactly. It may hold cudaenv's placeholders.
    required: true
  restore-keys:
    description: Prefixes to try on a miss, one on each line.
  lookup-only:
    description: Set the outputs, and restore nothing.
    default: "false"
  fail-on-cache-miss:
    description: Fail when nothing matches.
    default: "false"
  enableCrossOsArchive:
    description: On Windows, use the same entries as other systems.
    default: "false"
  inputs:
    description: Sources whose times should follow their content, so that only changes are rebuilt.
  clean:
    description: Remove what the entry lacks, within its paths.
    default: "false"
  allow-outside-links:
    description: Accept symbolic links that point outside the paths.
    default: "false"
  ignore-errors:
    description: Go on as after a miss when the cache fails.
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
  save-always:
    description: Has no effect.
outputs:
  cache-hit:
    description: true for the key itself, false for a prefix, and empty for a miss.
  cache-primary-key:
    description: The key, with its placeholders expanded.
  cache-matched-key:
    description: The key of the entry that was found.
runs:
  using: node24
  main: main.js
  post: post.js
  post-if: success()
