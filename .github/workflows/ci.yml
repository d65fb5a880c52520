name: CI
on:
  push:
    branches: ["**"]
  pull_request:
  workflow_call:
permissions:
  contents: read
jobs:
  everything:
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      # The suites make namespaces, mounts and a chroot, and their tests leave orphans to reap.
      options: --privileged --init
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends git make curl ca-certificates bzip2
      - uses: actions/checkout@v4
      # Debian 12 has Node 18, which is too old for @actions/cache and the linters.
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: git config --global --add safe.directory "$PWD" && .ci/run
      - name: Gather the release
        if: github.ref_type == 'tag'
        run: make -j"$(nproc)" release RELEASE_URL="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - if: github.ref_type == 'tag'
        uses: actions/upload-artifact@v4
        with:
          name: release
          path: build/release
