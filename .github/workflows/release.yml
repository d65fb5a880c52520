# A tag such as v0.1.0, equal to the Makefile's VERSION, becomes a draft release.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends git make curl ca-certificates bzip2
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: git config --global --add safe.directory "$PWD" && .ci/run
      - run: test "$(build/cudaenv --version)" = "cudaenv ${GITHUB_REF_NAME#v}"
      - run: |
          mkdir release
          cp build/cudaenv-*.tar.gz build/cudaenv-*.zip build/cudaenv_*.deb release/
          cd release
          sha256sum cudaenv* >SHA256SUMS
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: release
  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
