"""The source pypi, with stand-in wheels. tests/real/test_wheels.py has the real ones."""

import calendar
import hashlib
import io
import json
import zipfile
from pathlib import Path

import pytest

from tests.support import trees
from tests.support.program import FAULT_KINDS, ROOT
from tests.support.release import HOST_CONFIG, NVCC
from tests.support.server import Server
from tests.support.wheels import COMPILER, make_wheel, pins, publish_locked

INSTALL = ("install", "--locked", "--no-selftest")
LARGE = trees.noise(100_000) * 12
PROFILE = 'LD_LIBRARY_PATH += $(TOP)/lib:\nINCLUDES += "-I$(TOP)/include"\n'


def stand_ins():
    nvcc = {"bin/nvcc": NVCC, "bin/nvcc.profile": PROFILE, "include/crt/host_config.h": HOST_CONFIG}
    nvvm = {
        "nvvm/bin/cicc": LARGE,
        "lib/libnvvm.so.4": "nvvm",
        "include/nvvm.h": "",
        "__init__.py": "",
    }
    runtime = {"lib/libcudart.so.13": LARGE}
    return {
        "nvcc": make_wheel("nvidia-cuda-nvcc", nvcc),
        "nvvm": make_wheel("nvidia-nvvm", nvvm),
        "cudart": make_wheel("nvidia-cuda-runtime", runtime, compression=zipfile.ZIP_STORED),
    }


@pytest.fixture
def publish(cudaenv, server):
    cudaenv.env |= {"CUDAENV_SOURCES": "pypi", "CUDAENV_PYPI_INDEX": f"{server.url}/simple"}

    def with_changes(platform="linux-x86_64", **changes):
        publish_locked(server.folder / "simple", cudaenv.cwd, stand_ins() | changes, platform)

    with_changes()
    return with_changes


def installed_root(cudaenv, *arguments, **variables):
    return Path(cudaenv.json(*INSTALL, *arguments, **variables)["toolkits"][0]["path"])


def test_wheels_give_the_standard_layout(cudaenv, publish):
    headers = {f"include/cccl/{n % 3}/{n}.h": str(n) for n in range(200)}
    cudnn = make_wheel("nvidia-cudnn-cu13", {"!nvidia/cudnn/lib/libcudnn.so.9": "dnn"})
    publish(cccl=make_wheel("nvidia-cuda-cccl", headers), cudnn=cudnn)
    root = installed_root(cudaenv)
    assert (
        (root / "lib64/libcudart.so").read_bytes() == (root / "nvvm/bin/cicc").read_bytes() == LARGE
    )
    assert (root / "lib64/libcudnn.so").read_text() == "dnn"
    assert all((root / path).read_text() == text for path, text in headers.items())
    assert {"bin/cicc", "include/nvvm.h", "lib64/libnvvm.so.4"} <= set(trees.names(root / "nvvm"))
    assert "-I$(TOP)/$(_TARGET_DIR_)/include" in (root / "bin/nvcc.profile").read_text()
    assert (root / "licenses/nvcc/LICENSE").exists() and not list(root.rglob("__init__.py"))
    nvcc = (root / "bin/nvcc").stat()
    assert nvcc.st_mode & 0o100 and nvcc.st_mtime == calendar.timegm((2024, 3, 1, 12, 30, 10))
    assert cudaenv.json("verify")["damaged"] == []


def test_wheels_for_windows(cudaenv, server, publish):
    files = {
        "nvcc": "bin/nvcc.exe",
        "cudart": "bin/x86_64/cudart64_13.dll",
        "nvvm": "bin/x86_64/nvvm64.dll",
    }
    wheels = {c: make_wheel(f"nvidia-{c}", {path: "MZ"}, "win_amd64") for c, path in files.items()}
    publish("windows-x86_64", **wheels)
    names = trees.names(installed_root(cudaenv, "--platform", "windows-x86_64"))
    assert {"bin/nvcc.exe", "bin/x64/cudart64_13.dll", "nvvm/bin/x64/nvvm64.dll"} <= set(names)


TAGS = {
    "linux-x86_64": "manylinux1_x86_64",
    "linux-sbsa": "manylinux2014_aarch64",
    "windows-x86_64": "win_amd64",
}


@pytest.mark.parametrize("platform", TAGS)
def test_a_rule_places_every_kind_of_file_in_the_pinned_wheels(cudaenv, publish, platform):
    lines = (ROOT / "tests/support/wheel-files.tsv").read_text().splitlines()
    rows = [line.split("\t")[1:] for line in lines if line.startswith(f"{platform}\t")]
    read = {component: text.split() for component, kind, text in rows if kind == "read"}
    newest = {row[1]: row[2] for row in pins(platform)}
    assert all(version in read[name] for name, version in newest.items()), "run scripts/pin-all"
    files = {name: {f"!{x}": "" for c, k, x in rows if (c, k) == (name, "file")} for name in read}
    publish(platform, **{c: make_wheel(f"nvidia-{c}", files[c], TAGS[platform]) for c in files})
    assert "no rule places" not in cudaenv(*INSTALL, "--platform", platform).stderr
    root = installed_root(cudaenv, "--platform", platform)
    assert list(root.glob("lib/cmake/cub/*")) and not list(root.glob("*cccl"))


@pytest.mark.parametrize("file", ["share/x", "lib/deeper/x.so", "!x-1.data/scripts/x", "nvvm2/x"])
def test_a_file_that_no_rule_places_is_named(cudaenv, publish, file):
    publish(cublas=make_wheel("nvidia-cublas", {file: ""}))
    assert "no rule places 1 file of cublas" in cudaenv(*INSTALL).stderr


CUDA_H = """#define cuMemcpy __CUDA_API_PTDS(cuMemcpy_v2)
#define __CUDA_API_PTDS(name) name##_ptds
#define CUDAAPI
/* CUDAAPI cuInComment(void) */
int CUDAAPI cuInit(unsigned flags);
int CUDAAPI
cuMemcpy(void);
"""
NVML_H = "#define DECLDIR\nint DECLDIR nvmlInit(void);\nconst DECLDIR char* nvmlErrorString(int);\n"
USES_THE_DRIVER = """#include <cuda.h>
#include <nvml.h>
#include <stdio.h>
int main(void) { printf("%d %d %d %s", cuInit(0), cuMemcpy(), nvmlInit(), nvmlErrorString(9)); }
"""


def test_programs_link_and_load_the_stubs_that_are_made_from_the_headers(cudaenv, publish):
    headers = {"include/cuda.h": CUDA_H, "include/nvml.h": NVML_H}
    publish(cudart=make_wheel("nvidia-cuda-runtime", headers))
    (cudaenv.cwd / "main.c").write_text(USES_THE_DRIVER)
    script = """cc main.c -I"$R/include" -L"$R/lib64/stubs" -lcuda -lnvidia-ml -Wl,--fatal-warnings
        LD_LIBRARY_PATH="$R/lib64/stubs/sonames" ./a.out; nm -D "$R/lib64/stubs/libcuda.so"
    """
    said = cudaenv.shell(script, R=installed_root(cudaenv))
    assert said.startswith("34 34 9 this is a link stub")
    assert "cuMemcpy_v2\n" in said and "cuInComment" not in said
    assert cudaenv.json("verify")["damaged"] == []


def test_a_tree_of_an_earlier_layout_is_mended_from_the_store(cudaenv, publish):
    publish(cccl=make_wheel("nvidia-cuda-cccl", {"cuda_cccl/lib/cmake/cub/x.cmake": "cub"}))
    root = installed_root(cudaenv)
    (listing,) = (f for f in root.glob(".cudaenv/*.listing") if "x.cmake" in f.read_text())
    text = listing.read_text()[:-65].replace("targets/x86_64-linux/lib/", "cuda_cccl/lib/")
    listing.write_text(f"{text}{hashlib.sha256(text.encode()).hexdigest()}\n")
    (root / "cuda_cccl/lib").mkdir(parents=True)
    (root / "lib64/cmake").rename(root / "cuda_cccl/lib/cmake")
    record = root / ".cudaenv/toolkit.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"layout": 2}))
    assert cudaenv.json("verify")["damaged"] == []
    cudaenv(*INSTALL, "--offline")
    assert (root / "lib64/cmake/cub/x.cmake").read_text() == "cub"
    assert not (root / "cuda_cccl").exists()


def test_a_zip64_wheel(cudaenv, publish, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    publish()
    assert (installed_root(cudaenv) / "nvvm/bin/cicc").read_bytes() == LARGE


def with_link():
    name, data = make_wheel("nvidia-nvvm", {})
    packed, link = io.BytesIO(data), zipfile.ZipInfo("nvidia/cu13/lib/link")
    link.external_attr = 0o120777 << 16
    with zipfile.ZipFile(packed, "a") as wheel:
        wheel.writestr(link, "elsewhere")
    return name, packed.getvalue()


def with_damaged_data():
    name, data = make_wheel("nvidia-nvvm", {"x": "text " * 1000})
    return name, data[:43] + b"\xff" * 8 + data[51:]


@pytest.mark.parametrize(
    "wheel, words",
    [
        (make_wheel("nvidia-nvvm", {"../../../outside": ""}), "leaves its folder"),
        (make_wheel("nvidia-nvvm", {"!/outside": ""}), "leaves its folder"),
        (make_wheel("nvidia-nvvm", {"two\nlines": ""}), "cannot hold"),
        (make_wheel("nvidia-nvvm", {}, "win_amd64"), "for win_amd64, not for linux-x86_64"),
        (make_wheel("nvidia-nvvm", {}, "manylinux2014_aarch64"), "not for linux-x86_64"),
        (make_wheel("nvidia-nvvm", {"x": ""}, compression=zipfile.ZIP_BZIP2), "not deflated"),
        ((make_wheel("nvidia-nvvm", {})[0], b"<html>"), "not a zip file"),
        (with_link(), "not a plain file"),
        (with_damaged_data(), "compressed data is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_wheel_leaves_no_toolkit(cudaenv, publish, wheel, words):
    publish(nvvm=wheel)
    assert words in cudaenv.error(*INSTALL)
    assert cudaenv.installed() == {} and not list(cudaenv.folder.rglob("outside"))


def test_a_wheel_must_have_the_catalogs_digest(cudaenv, server, publish):
    plan = cudaenv.json("install", "13.0.2", "--profile", "compiler", "--dry-run")["toolkits"][0]
    for archive in plan["archives"]:
        with open(server.folder / archive["file"], "wb") as file:
            file.truncate(archive["size"])
    said = cudaenv.error(
        "install", "13.0.2", "--profile", "compiler", CUDAENV_PYPI_INDEX=server.folder
    )
    assert "has the SHA-256" in said and "--source nvidia" in said and cudaenv.installed() == {}


def test_what_the_wheels_lack_names_another_source(cudaenv, publish):
    said = cudaenv.error("install", "12.8")
    assert "no nvcc before CUDA 13" in said and "--source nvidia" in said
    said = cudaenv.error("install", "13.0.2", "--profile", "compiler")
    assert "has no nvidia_" in said and "--source nvidia" in said


@pytest.mark.parametrize("platform", ["linux-x86_64", "linux-sbsa", "windows-x86_64"])
def test_every_release_has_a_compiler(cudaenv, platform):
    chosen = ("--source", "pypi", "--platform", platform)
    releases = [
        each["version"] for each in cudaenv.json("list", "--available", *chosen)["releases"]
    ]
    plans = cudaenv.json("install", *releases, "--with", "cudnn", "--dry-run", *chosen)["toolkits"]
    assert len(plans) > 12
    assert all(COMPILER - {"culibos"} | {"cublas", "cudnn"} <= set(p["components"]) for p in plans)


def test_links_of_an_index_and_where_its_login_goes(cudaenv, server, publish, tmp_path):
    with Server(tmp_path / "other") as other:
        links = {
            "nvidia-cuda-nvcc": "../../files",
            "nvidia-nvvm": f"{server.url}/files",
            "nvidia-cuda-runtime": other.url,
        }
        for project, link in links.items():
            (wheel,) = (server.folder / "simple" / project).iterdir()
            folder = other.folder if link == other.url else server.folder / "files"
            trees.write(folder, {wheel.name: wheel.read_bytes()})
            trees.remove(wheel.parent)
            page = f'<a href="{link}/x{wheel.name}">another</a>'
            page += f'<a href="{link}/{wheel.name}?a=1&amp;b=2#sha256=0">'
            wheel.parent.write_text(page)
        index = server.url.replace("//", "//me:hunter2@") + "/simple/"
        result = cudaenv(*INSTALL, "-v", CUDAENV_PYPI_INDEX=index)
        assert [(path.split("?")[1], h["Authorization"]) for path, h in other.requests] == [
            ("a=1&b=2", None)
        ]
    assert len(server.asked("/files/")) == 2 and all(
        h["Authorization"] for h in server.asked("nvidia")
    )
    assert "hunter2" not in result.stdout + result.stderr


@pytest.mark.parametrize(
    "start, link", [("", "../files/"), ('<base href="/moved/files/">', "")], ids=["plain", "base"]
)
def test_links_count_from_where_the_page_was_found(cudaenv, server, publish, tmp_path, start, link):
    with Server(tmp_path / "other") as other:
        for wheel in server.folder.glob("simple/*/*"):
            page = f"moved/pages/{wheel.parent.name}.html"
            files = {page: f'{start}<a href="{link}{wheel.name}">'}
            trees.write(other.folder, files | {f"moved/files/{wheel.name}": wheel.read_bytes()})
            server.faults[wheel.parent.name] = [(302, {"Location": f"{other.url}/{page}"})]
        cudaenv(*INSTALL, CUDAENV_PYPI_INDEX=server.url.replace("//", "//me:hunter2@") + "/simple")
        assert [headers["Authorization"] for headers in other.asked(".whl")] == [None] * 3


COPYING_CLIENT = """echo "$PIP_INDEX_URL $*" >"$HOME/asked"
while [ "$1" != --dest ]; do shift; done
/bin/cp "$WHEELS"/*/*.whl "$2"
"""


@pytest.mark.parametrize(
    "client, start", [("pip", "download"), ("uv", "site tool run pip download")]
)
def test_the_machines_client_gets_exact_versions(cudaenv, server, publish, client, start):
    cudaenv.add_program(client, COPYING_CLIENT)
    variables = {
        "PATH": cudaenv.bin,
        "UV_DEFAULT_INDEX": "site",
        "WHEELS": server.folder / "simple",
    }
    assert (installed_root(cudaenv, CUDAENV_PYPI_INDEX=None, **variables) / "bin/nvcc").exists()
    asked = (cudaenv.folder / "user/asked").read_text().strip()
    assert asked.startswith(start) and "--only-binary=:all:" in asked and "--no-deps" in asked
    assert "--platform=manylinux_2_27_x86_64" in asked and "nvidia-nvvm==13.0.1" in asked
    assert "--no-input" not in asked, "that would turn off pip's keyring"


def test_an_index_that_wants_a_login_that_pip_lacks(cudaenv, publish):
    cudaenv.add_program("pip", 'echo "User for site: Traceback ... EOFError: EOF"; exit 2')
    assert "asks for a login" in cudaenv.error(*INSTALL, CUDAENV_PYPI_INDEX=None)


def test_without_a_working_client(cudaenv, publish):
    variables = {"PATH": cudaenv.bin, "CUDAENV_PYPI_INDEX": None}
    assert "no pip or uv on PATH" in cudaenv.error(*INSTALL, **variables)
    cudaenv.add_program("pip", 'echo "cannot reach https://me:hunter2@site/simple"; exit 1')
    assert "cannot reach https://site/simple" in cudaenv.error(*INSTALL, **variables)
    assert "--offline forbids" in cudaenv.error(*INSTALL, "--offline", **variables)


@pytest.mark.slow
@pytest.mark.parametrize("kind", FAULT_KINDS)
def test_faults(cudaenv, publish, fault_library, kind):
    for _ in cudaenv.each_fault(
        fault_library, kind, *INSTALL, before=lambda: trees.remove(cudaenv.home)
    ):
        cudaenv(*INSTALL)
        assert cudaenv.json("verify")["damaged"] == []
