"""Writes entries from the description in cudaenv-cache(5), with what no save would put in them."""

import hashlib

FOLDER, WAY, FILE, SYMLINK, HARDLINK = range(5)


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def text(value):
    return number(len(value.encode())) + value.encode()


def sealed(data):
    return data + hashlib.sha256(data).digest()


def node(kind, distance, name, detail=None):
    """A file's detail is the size of the one hole that it consists of."""
    data = number(kind) + number(distance) + text(name) + number(0o755) + number(0)
    if kind == FILE:
        return data + (number(1) + number(detail * 2 + 1) if detail else number(0))
    return data + (text(detail) if kind == SYMLINK else number(detail) if kind == HARDLINK else b"")


def uncompressed_zstd(data):
    block = (len(data) << 3 | 1).to_bytes(3, "little")
    return b"\x28\xb5\x2f\xfd\xa0" + len(data).to_bytes(4, "little") + block + data


def plant(store, key, nodes, paths=("./build",), count=None, body_size=None, version=1):
    fields = text(key) + number(0) * 4
    header = sealed(b"cudaenvE" + number(version) + number(len(fields)) + fields)
    body = text("") + number(len(paths)) + b"".join(map(text, paths)) + number(0) + number(0)
    body += number(count or len(nodes)) + b"".join(nodes) + number(0)
    data = header + number(0) + number(body_size or len(body)) + uncompressed_zstd(body)
    path = store / "entries" / f"k-{key}__{hashlib.sha256(key.encode()).hexdigest()[:32]}"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(sealed(data))
