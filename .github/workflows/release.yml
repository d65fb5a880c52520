# A tag such as v0.3.0, equal to the Makefile's VERSION, becomes a draft release. The actions
# download its bundles as soon as the draft is published.
name: Release
on:
  push:
    tags: ["v*.*.*"]
permissions:
  contents: read
jobs:
  build:
    uses: ./.github/workflows/ci.yml
  # The Arm bundle is cross-compiled, and CI runs it only under emulation.
  arm:
    needs: build
    runs-on: ubuntu-24.04-arm
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - run: |
          CUDAENV_RELEASE_URL="file://$PWD" sh install.sh prefix
          test "$(prefix/bin/cudaenv --version)" = "cudaenv ${GITHUB_REF_NAME#v}"
          prefix/bin/cudaenv install 12.9 --profile compiler
  publish:
    needs: arm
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
