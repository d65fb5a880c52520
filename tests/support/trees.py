"""Making trees of files, and describing them exactly."""

import hashlib
import os
import random
import stat
import subprocess
from pathlib import Path

MIB = 1 << 20


def write(root, files):
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def walk(root):
    yield Path(root)
    for folder, folders, files in os.walk(root):
        yield from (Path(folder, name) for name in folders + files)


def names(root):
    """The files and links below a folder."""
    found = (path for path in walk(root) if path.is_symlink() or path.is_file())
    return sorted(str(path.relative_to(root)) for path in found)


def snapshot(root):
    """Each name's type, mode, time, content, and the first name of the same file."""
    described, first_names = {}, {}
    for path in sorted(walk(root)):
        name, status = str(path.relative_to(root)), path.lstat()
        content = os.readlink(path) if path.is_symlink() else None
        if stat.S_ISREG(status.st_mode):
            content = hashlib.sha256(path.read_bytes()).hexdigest()
        first = first_names.setdefault(status.st_ino, name)
        described[name] = (stat.filemode(status.st_mode), status.st_mtime_ns, content, first)
    return described


def remove(root):
    subprocess.run(["chmod", "-Rf", "u+rwx", root])
    subprocess.run(["rm", "-rf", root], check=True)


def flip_bit(path, position):
    with open(path, "r+b") as file:
        file.seek(position, os.SEEK_END if position < 0 else os.SEEK_SET)
        byte = file.read(1)[0]
        file.seek(-1, os.SEEK_CUR)
        file.write(bytes([byte ^ 4]))


def random_name(rng):
    if rng.random() < 0.6:
        return rng.choice("abcdef")
    allowed = [byte for byte in range(1, 256) if byte != ord("/")]
    return os.fsdecode(bytes(rng.choices(allowed, k=rng.choice([3, 9, 255]))))


def random_file(rng, path):
    with open(path, "wb") as file:
        for _ in range(rng.choice([0, 1, 1, 1, 3])):
            file.seek(rng.choice([0, 0, 0, MIB]), os.SEEK_CUR)
            file.write(noise(rng.choice([1, 100, 4096, 65536, 600_000]), rng.randrange(4)))
        file.truncate(file.tell() + rng.choice([0, 0, 0, 70_000]))


def random_tree(root, seed):
    """Names repeat between seeds, so one tree restored over another has to change types."""
    rng = random.Random(seed)
    root.mkdir()
    folders, files = [root], []
    for _ in range(rng.randrange(1, 60)):
        path = rng.choice(folders[:6]) / random_name(rng)
        kind = rng.choice(["folder", "file", "file", "symlink", "hardlink"])
        if os.path.lexists(path):
            continue
        if kind == "folder":
            path.mkdir()
            folders.append(path)
        elif kind == "symlink":
            path.symlink_to(os.path.relpath(rng.choice([*folders, root / "none"]), path.parent))
        elif kind == "hardlink" and files:
            os.link(rng.choice(files), path)
        else:
            random_file(rng, path)
            files.append(path)
    for path in reversed(sorted(walk(root))):
        if not path.is_symlink():
            modes = [0o755, 0o555, 0o700, 0o1777] if path.is_dir() else [0o644, 0o444, 0o751]
            path.chmod(rng.choice(modes))
        time = rng.randrange(-(10**17), 2 * 10**18)
        os.utime(path, ns=(time, time), follow_symlinks=False)
