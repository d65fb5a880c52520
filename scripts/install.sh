#!/bin/sh
# Installs a release of cudaenv for Linux. It needs curl, and tar, gzip and coreutils.
#
#   install.sh [PREFIX]
#
# PREFIX is ~/.local, or /usr/local for root. CUDAENV_RELEASE_URL names the folder of the release's
# files; the copy of this script in a release knows its own. No shell profile is edited.
set -eu
published_at=''

fail() {
    echo "error: $*" >&2
    exit 1
}

download() {
    curl --fail --silent --show-error --location --retry 3 --connect-timeout 30 \
        --speed-limit 1 --speed-time 30 --output "$stage/$1" -- "$url/$1" ||
        fail "cannot download $1"
}

# Prints the name of this machine's bundle after its digest, as SHA256SUMS lists them.
listed_bundle() {
    grep -E "^[0-9a-f]{64}  cudaenv-[0-9A-Za-z.]+-linux-$(uname -m)\.tar\.gz\$" "$stage/SHA256SUMS"
}

# Renames replace the program and its libraries, so a cudaenv that is running keeps the old ones.
move_into_prefix() {
    mkdir -p "$prefix/bin" "$prefix/lib" "$prefix/share"
    mv "$stage/new/LIBRARIES.txt" "$stage/new/licenses" "$stage/new/lib/cudaenv"
    rm -rf "$prefix/share/doc/cudaenv"
    cp -R "$stage/new/share/." "$prefix/share"
    [ ! -e "$prefix/lib/cudaenv" ] || mv "$prefix/lib/cudaenv" "$stage/old"
    mv "$stage/new/lib/cudaenv" "$prefix/lib/cudaenv"
    mv -f "$stage/new/bin/cudaenv" "$prefix/bin/cudaenv"
}

# Everything happens in a function, so a script that was cut short on its way here does nothing.
main() {
    case ${1:-} in -*) fail "usage: install.sh [PREFIX]" ;; esac
    url=${CUDAENV_RELEASE_URL:-$published_at}
    url=${url%/}
    [ -n "$url" ] || fail "set CUDAENV_RELEASE_URL to the address of a release's files"
    [ "$(uname -s)" = Linux ] || fail "this script is for Linux; on Windows, use install.ps1"
    command -v curl >/dev/null || fail "this script needs curl"
    if [ "$(id -u)" = 0 ]; then prefix=${1:-/usr/local}; else prefix=${1:-$HOME/.local}; fi

    # The stage is inside the prefix because /tmp may forbid programs, or be another file system.
    { mkdir -p "$prefix" && stage=$(mktemp -d "$prefix/.cudaenv-install.XXXXXX"); } ||
        fail "cannot write to $prefix; name another folder, as in: sh install.sh ~/tools"
    trap 'rm -rf "$stage"' EXIT
    trap 'exit 1' HUP INT TERM
    prefix=$(CDPATH='' cd "$prefix" && pwd)

    download SHA256SUMS
    listed=$(listed_bundle) || fail "the release has no bundle for Linux on $(uname -m)"
    name=${listed##* }
    download "$name"
    [ "$(sha256sum <"$stage/$name")" = "${listed%% *}  -" ] ||
        fail "$name does not have the SHA-256 that SHA256SUMS lists; nothing was installed"
    mkdir "$stage/new"
    tar -xzf - -C "$stage/new" --strip-components=1 --no-same-owner <"$stage/$name"
    version=$("$stage/new/bin/cudaenv" --version) ||
        fail "the program does not run here; it needs glibc 2.17 or later"
    move_into_prefix

    echo "Installed $version as $prefix/bin/cudaenv"
    found=$(command -v cudaenv) || found=''
    [ "$found" = "$prefix/bin/cudaenv" ] || echo "To use it, put $prefix/bin first on your PATH."
}

main "$@"
