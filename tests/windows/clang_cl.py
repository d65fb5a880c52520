#!/usr/bin/python3 -IS
"""Runs clang-cl for the stand-in cl.exe, and spells its output as cl.exe does.

The working folder has links named Z: and C:, so that Windows paths with slashes hold here too.
"""

import os
import re
import subprocess
import sys

# Without -femit-all-decls, clang drops the fatbin, which only an unused variable refers to.
CLANG = ["/usr/bin/clang", "--driver-mode=cl", "--target=x86_64-pc-windows-msvc", "-X"]
CLANG += ["-fms-compatibility-version=19.44", "-U__clang__", "-Xclang", "-femit-all-decls"]
CLANG += ["-Xclang", "-fuse-line-directives"]
CLANG += ["-Wno-everything", "-W#pragma-messages", "-Wdeprecated-declarations", "-Brepro"]


def with_slashes(word):
    return word if word.startswith(("-D", "/D")) else word.replace("\\", "/")


def expanded(word):
    """A response file is in the ANSI code page unless it starts with a BOM."""
    if not word.startswith("@"):
        return [word]
    with open(with_slashes(word[1:]), "rb") as file:
        content = file.read()
    text = content.decode({b"\xff": "utf-16", b"\xef": "utf-8-sig"}.get(content[:1], "cp1252"))
    words = re.findall(r'(?:\\"|"(?:\\"|[^"])*"|\S)+', text)
    return [re.sub(r'(?<!\\)"', "", each).replace('\\"', '"') for each in words]


def as_msvc(text):
    """It has CRLF, no markers for built-in files, and paths with backslashes and no escapes."""
    text = re.sub(rb"\\([23][0-7]{2})", lambda octal: bytes([int(octal[1], 8)]), text)
    text = re.sub(rb'(?m)^#line \d+ "<.*\n', b"", text)
    text = re.sub(rb'"(?:\./)?([A-Z]:/[^"\n]*)', lambda m: b'"' + m[1].replace(b"/", rb"\\"), text)
    return text.replace(b"\n", b"\r\n")


def main(name):
    with open(name, "rb") as file:
        words = file.read().decode("utf-16-le").split("\0")[:-1]
    words = [each for word in words for each in expanded(word)]
    ran = subprocess.run([*CLANG, *map(with_slashes, words)], capture_output=True)
    answers = {"out": as_msvc(ran.stdout), "err": ran.stderr}
    for ending, content in (answers | ({"failed": b""} if ran.returncode else {})).items():
        with open(f"{name}.{ending}", "wb") as file:
            file.write(content)
    os.remove(name)


if __name__ == "__main__":
    main(sys.argv[1])
