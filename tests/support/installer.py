"""Installers in the shape of NVIDIA's, made by makeself and 7z."""

import hashlib
import subprocess

from tests.support.trees import noise


def digest_of(path):
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def make_run(payload, path, compression="--gzip"):
    """Running it would leave the file "ran" beside it."""
    command = ["makeself", "--quiet", "--nomd5", "--nocrc", "--complevel", "1", compression]
    subprocess.run([*command, payload, path, "CUDA", "touch", f"{path}.ran"], check=True)
    return path


def make_exe(payload, path):
    """The stub is larger than libarchive would search, and has a signature of its own."""
    archive = path.with_suffix(".7z")
    subprocess.run(["7z", "a", archive, "."], cwd=payload, check=True, stdout=subprocess.DEVNULL)
    stub = b"MZ" + noise(500_000) + b"7z\xbc\xaf\x27\x1c" + noise(700_001, 1)
    path.write_bytes(stub + archive.read_bytes())
    return path
