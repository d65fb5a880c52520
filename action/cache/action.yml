name: Cache with cudaenv
description: Restores files now, and saves them when the job has succeeded.
inputs:
  path:
    description: Files to cache, one pattern on each line, with ~, *, ** and ! to exclude.
    required: true
  key:
    description: The entry's key. It may hold cudaenv's placeholders, such as {os} and {cuda}.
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
    default: "true"
  ignore-errors:
    description: Warn and go on as after a miss when the cache fails.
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
  save-always:
    description: It has no effect, and is accepted because actions/cache takes it.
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
