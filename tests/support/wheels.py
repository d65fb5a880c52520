"""NVIDIA's wheels: the real ones, downloaded once by pip, and tiny stand-ins of the same shape."""

import base64
import hashlib
import io
import subprocess
import sys
import zipfile

from tests.support.program import ROOT
from tests.support.real import DATA, alone

RELEASE = "13.0.2"
COMPILER = {"nvcc", "cudart", "cccl", "crt", "nvvm", "culibos"}
LINUX_TAG = "manylinux_2_27_x86_64"


def pins(platform):
    """The catalog's rows: release, component, version, file, size and digest."""
    lines = (ROOT / f"manifests/pypi-{platform}.tsv").read_text().splitlines()
    return [line.split("\t") for line in lines if line[0] != "#"]


def project_of(file):
    return file.split("-")[0].replace("_", "-")


def real_index(platform, components=COMPILER):
    return index_of(row[3] for row in pins(platform) if row[0] == RELEASE and row[1] in components)


@alone("wheels")
def index_of(files):
    """A folder that has these wheels, and that Server offers as a simple index."""
    for file in files:
        folder = DATA / "wheels" / project_of(file)
        if not (folder / file).exists():
            _, version, *_, tags = file.split("-")
            command = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-cache-dir"]
            command += ["--only-binary=:all:", f"--platform={tags.split('.')[0]}", "--dest", folder]
            subprocess.run([*command, f"{project_of(file)}=={version}"], check=True, stdout=2)
    return DATA / "wheels"


def make_wheel(project, files, tag=LINUX_TAG, compression=zipfile.ZIP_DEFLATED):
    """Returns a name and bytes. A path that starts with "!" is taken as it is."""
    stem = f"{project.replace('-', '_')}-13.0.1"
    members = {p[1:] if p[0] == "!" else f"nvidia/cu13/{p}": text for p, text in files.items()}
    members[f"{stem}.dist-info/licenses/License.txt"] = "terms"
    packed, record = io.BytesIO(), []
    with zipfile.ZipFile(packed, "w") as wheel:
        for name, content in members.items():
            data = content if isinstance(content, bytes) else content.encode()
            member = zipfile.ZipInfo(name, (2024, 3, 1, 12, 30, 10))
            member.external_attr = (0o100755 if data.startswith(b"#!") else 0o100644) << 16
            wheel.writestr(member, data, compression)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
            record.append(f"{name},sha256={digest},{len(data)}\r\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "".join(record))
    return f"{stem}-py3-none-{tag}.whl", packed.getvalue()


def publish_locked(index, project_folder, wheels, platform="linux-x86_64"):
    """Puts stand-ins into an index. The catalog has only the real digests, so a lock has these."""
    lines = ["format 1", f"release {RELEASE}", f"platform {platform} pypi {len(wheels)}"]
    for component, (file, data) in wheels.items():
        (index / project_of(file)).mkdir(parents=True, exist_ok=True)
        (index / project_of(file) / file).write_bytes(data)
        digest = hashlib.sha256(data).hexdigest()
        lines.append(f"archive {component} 13.0.1 pypi - {len(data)} {digest} {file}")
    (project_folder / "cudaenv.lock").write_text("\n".join(lines) + "\n")
