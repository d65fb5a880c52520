"""Tiny stand-in releases in the shape of NVIDIA's redistributable archives."""

import functools
import hashlib
import io
import json
import lzma
import random
import tarfile
import zipfile

from tests.support import trees

HOST_CONFIG = """
#if __GNUC__ > 12
#if (__GRCO_CLANG_COMPILER__ == 1) && ((__clang_major__ < 16) || (__clang_major__ > 16))
#if (__clang_major__ >= 17) || (__clang_major__ < 3)
#error -- clang version must be less than 16
#if _MSC_VER < 1910 || _MSC_VER >= 1940
"""

# "Compiles" to a program that passes the source's checks on each of the stand-in driver's GPUs.
NVCC = r"""#!/bin/sh
[ "$1" = --version ] && exec echo "Cuda compilation tools, release 12.2, V12.2.140"
[ "$1" = --list-gpu-code ] && exec printf 'sm_%s\n' 50 70 75 80 86 90
echo "$NVCC_PREPEND_FLAGS $*" >>"$HOME/nvcc.log"
[ -n "$NVCC_SAYS" ] && echo "$NVCC_SAYS" && exit 1
for word; do case $word in *.cu) source=${source:-$word} ;; esac; done
case $source in */quick.cu) set -- "$1" "$2" "${source%/*}"/[aw]*.cuh ;;
*) set -- "$1" "$2" "$source" ;; esac
program=$2
shift 2
{
    echo '#!/bin/sh'
    echo '[ -n "$PROGRAM_SAYS" ] && echo "$PROGRAM_SAYS" && exit 1'
    echo 'n=0; for gpu in $GPUS; do'
    sed -n 's/^CHECK(\(.*\))$/echo result \1 $n ${VERDICT_\1:-passed 1.5}/p' "$@"
    echo 'n=$((n + 1)); done'
} >"$program"
chmod +x "$program"
"""
PKG_CONFIG = """cudaroot=/usr/local/cuda-12.2
libdir=${cudaroot}/targets/x86_64-linux/lib

Name: cudart
Description: stand-in
Version: 12.2
Libs: -L${libdir} -lcudart
"""


class Link(str):
    type = tarfile.SYMTYPE


class HardLink(Link):
    type = tarfile.LNKTYPE


class Device(Link):
    type = tarfile.CHRTYPE


COMPONENTS = {
    "cuda_nvcc": {
        "LICENSE": "terms",
        "bin/nvcc": NVCC,
        "include/crt/host_config.h": HOST_CONFIG,
        "nvvm/bin/cicc": random.Random(1).randbytes(200_000),
    },
    "cuda_cudart": {
        "lib/libcudart.so.12": "runtime",
        "lib/libcudart.so": Link("libcudart.so.12"),
        "lib/libcudart_static.a": "static runtime",
        "lib/stubs/libcuda.so": "stub",
        "pkg-config/cudart-12.2.pc": PKG_CONFIG,
    },
    "cuda_cccl": {"include/thrust/sort.h": "sort"},
    "libcublas": {"lib/libcublas.so": "blas", "lib/libcublas_static.a": "static blas"},
    "libcusolver": {"lib/libcusolver.so": "solver"},
    "nsight_compute": {"ncu": "#!launcher", "target/x/ncu": "#!real", "lib/libQt.so": "qt"},
    "nvidia_driver": {"lib/libcuda.so.1": "driver"},
}
COMPILER = ["cccl", "cudart", "nvcc"]
CUPTI_IN_AN_ARCHIVE = {"include/cupti.h": "header", "lib/libcupti.so.12": "library"}


@functools.lru_cache(maxsize=64)
def compressed(data):
    """Most tests publish the same archives."""
    return lzma.compress(data, preset=0)


def archive(top, files):
    """A name that starts with "!" is taken as it is, outside the top folder."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name[1:] if name[0] == "!" else f"{top}/{name}")
            member.mtime = 1_600_000_000
            if isinstance(content, Link):
                member.type, member.linkname = content.type, content.replace("TOP", top)
                tar.addfile(member)
                continue
            data = content if isinstance(content, bytes) else content.encode()
            member.size, member.mode = len(data), 0o755 if data.startswith(b"#!") else 0o644
            tar.addfile(member, io.BytesIO(data))
    return compressed(packed.getvalue())


def zip_archive(top, files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in files.items():
            zipped.writestr(f"{top}/{name}", content)
    return packed.getvalue()


def publish(folder, release="12.2.2", platform="linux-x86_64", components=COMPONENTS, **changes):
    """Writes a release into a mirror and returns its manifest's path. A change of None drops a
    component, and one of bytes is the archive itself."""
    redist = folder / "cuda/redist"
    manifest = {"release_date": "2023-01-01", "release_label": release}
    pack, ending = (zip_archive, "zip") if "windows" in platform else (archive, "tar.xz")
    for name, files in (components | changes).items():
        if files is None:
            continue
        top = f"{name}-{platform}-archive"
        data = files if isinstance(files, bytes) else pack(top, files)
        digest = hashlib.sha256(data).hexdigest()
        relative = f"{name}/{platform}/{top}-{digest[:8]}.{ending}"
        (redist / relative).parent.mkdir(parents=True, exist_ok=True)
        (redist / relative).write_bytes(data)
        file = {"relative_path": relative, "sha256": digest, "size": str(len(data))}
        manifest[name] = {"name": name, "version": "1.2.3", platform: file}
    path = redist / f"redistrib_{release}.json"
    path.write_text(json.dumps(manifest, indent=4))
    return path


def publish_companion(folder, product, label, key, variants):
    """`variants` maps "cuda12" and so on to files, or None to those of the one flat archive."""
    described = {}
    for variant, files in variants.items():
        name = f"{key}-linux-x86_64-{label}{f'_{variant}' if variant else ''}-archive"
        data, relative = archive(name, files), f"{key}/linux-x86_64/{name}.tar.xz"
        trees.write(folder / product / "redist", {relative: data})
        digest = hashlib.sha256(data).hexdigest()
        described[variant] = {"relative_path": relative, "sha256": digest, "size": str(len(data))}
    manifest = {key: {"version": f"{label}.5", "linux-x86_64": described.get(None, described)}}
    trees.write(folder / product / "redist", {f"redistrib_{label}.json": json.dumps(manifest)})


def archive_of(manifest, component):
    return next(manifest.parent.glob(f"{component}/*/*"))
