"""Hits in another checkout, with another home, and through remotes."""

import shutil
import tempfile
from pathlib import Path

import pytest

from tests.compile.project import COMMAND, KERNEL, moved_toolkit
from tests.support.daemons import free_ports, nginx, seaweedfs
from tests.support.program import Cudaenv

NAMES_FILE = KERNEL + "const char *file = __FILE__;\n"
VERIFY = {"CUDAENV_COMPILE_VERIFY": "1"}


def absolute(project):
    """The paths as CMake writes them."""
    return [f"-I{project.folder}/include", "-MD", "-c", project.folder / "src/a.cu", "-o", "a.o"]


def machine(project, folder, **variables):
    """The project with another home, and so another cache."""
    cudaenv = Cudaenv(folder, **variables)
    return project.copy_to(cudaenv.cwd, cudaenv)


def test_another_checkout_and_toolkit_path_hit_and_get_their_own_messages(each_project, tmp_path):
    each_project.write({"src/a.cu": KERNEL + "__global__ void warns() { int unused; }\n"})
    toolkit = moved_toolkit(each_project.nvcc.parents[1], tmp_path / "other toolkit")
    other = each_project.copy_to(tmp_path / "other checkout", toolkit=toolkit)
    each_project.compile(*absolute(each_project))
    assert other.check(*absolute(other)) == "direct"
    assert "other checkout/src/a.cu(4): warning" in other.seen["stderr"]
    assert other.check_edit({"src/value.h": "#define VALUE 2"}, *absolute(other)) == "miss"


def test_file_always_names_this_checkout(project, tmp_path):
    project.write({"src/a.cu": NAMES_FILE})
    other = project.copy_to(tmp_path / "other")
    project.compile(*absolute(project))
    assert other.check(*absolute(other)) == "steps"
    assert bytes(other.folder) in other.seen["a.o"]
    assert project.compile(*absolute(project)) == "direct"


@pytest.mark.parametrize("flags", ["-lineinfo", "-G", "-dc -dlto"])
def test_line_information_and_lto_name_this_checkout(project, tmp_path, flags):
    other = project.copy_to(tmp_path / "other")
    project.compile(*COMMAND, *flags.split())
    assert other.check(*COMMAND, *flags.split()) == ("steps" if flags == "-lineinfo" else "miss")


def test_debug_information_spells_the_working_folder_as_the_shell_does(project, tmp_path):
    for name in ("first-link", "second-link"):
        (tmp_path / name).symlink_to(project.folder)
        project.compile(*COMMAND, "-g", PWD=tmp_path / name)
    content = (project.folder / "a.o").read_bytes()
    assert b"second-link" in content and b"first-link" not in content


def test_a_prefix_map_lets_file_travel(project, tmp_path):
    project.write({"src/a.cu": NAMES_FILE})
    other = project.copy_to(tmp_path / "other")
    mapping = "-Xcompiler=-ffile-prefix-map=%s=."
    project.compile(*absolute(project), mapping % project.folder)
    assert other.check(*absolute(other), mapping % other.folder) == "direct"


def pips_folder(tmp_path):
    return Path(tempfile.mkdtemp(prefix="pip-req-build-", dir=tmp_path / "tmp"))


@pytest.mark.parametrize("on_request", [False, True])
def test_file_is_relative_for_pip_or_on_request(project, tmp_path, on_request):
    project.write({"src/a.cu": NAMES_FILE})
    folders = [tmp_path / name if on_request else pips_folder(tmp_path) for name in "ab"]
    first, second = map(project.copy_to, folders)
    variables = {"CUDAENV_COMPILE_SHARE_PATHS": str(int(on_request))}
    first.compile(*absolute(first), **variables)
    assert second.compile(*absolute(second), **variables, **VERIFY) == "direct"
    content = (second.folder / "a.o").read_bytes()
    assert b"./a.cu\0" in content and bytes(tmp_path) not in content
    assert str(first.folder) not in (second.folder / "a.d").read_text()


@pytest.mark.parametrize("name", ["build-env-%s", "build-env-release%s", "my-pip-install-%s"])
def test_a_folder_that_only_has_such_a_name_keeps_nvccs_paths(project, tmp_path, name):
    project.write({"src/a.cu": NAMES_FILE})
    for number in "12":
        each = project.copy_to(tmp_path / (name % number))
        each.check(*absolute(each))


def test_code_that_skips_the_start_of_file_keeps_nvccs_path(project, tmp_path):
    project.write({"src/a.cu": "const char *name() { return __FILE__ + SKIPPED; }"})
    for each in (project.copy_to(pips_folder(tmp_path)) for _ in "12"):
        each.check(*absolute(each), f"-DSKIPPED={len(str(each.folder))}")


@pytest.mark.parametrize(
    "text, flags",
    [
        ('#include "%s/include/value.h"', []),
        ('#if __has_include("%s/include/gone.h")\n#define VALUE 1\n#endif', ["-DVALUE=2", "-w"]),
        ("#include <value.h>", ["-Xcompiler", "-isystem,%s/include,-O1"]),
    ],
)
def test_a_path_that_is_spelled_out_is_never_moved(project, tmp_path, text, flags):
    first, second = (project.copy_to(pips_folder(tmp_path)) for _ in "12")
    flags = [word.replace("%s", str(first.folder)) for word in flags]
    for each in (first, second):
        source = text.replace("%s", str(first.folder)) + "\nint x = VALUE;"
        each.write({"a.cu": source, "include/gone.h": ""})
    first.compile("-c", first.folder / "a.cu", *flags)
    first.write({"include/value.h": "#define VALUE 2", "include/gone.h": None})
    assert second.check("-c", second.folder / "a.cu", *flags) != "direct"


def test_thrust_hits_with_another_toolkit_path_and_after_a_comment(project, tmp_path):
    """Its headers use __FILE__ and source_location."""
    text = "#include <thrust/system_error.h>\n#include <cub/util_device.cuh>\n"
    text += "int device() { return cub::CurrentDevice(); }\n"
    project.flags = []
    project.write({"src/a.cu": text})
    toolkit = moved_toolkit(project.nvcc.parents[1], tmp_path / "toolkit")
    other = project.copy_to(tmp_path / "other", toolkit=toolkit)
    project.compile(*absolute(project))
    assert other.compile(*absolute(other)) == "direct"
    content = (other.folder / "a.o").read_bytes()
    assert b"include/cccl/cub/util_device.cuh" in content
    assert bytes(project.nvcc.parents[1]) not in content
    other.write({"src/a.cu": "// A comment\n" + text})
    assert other.compile(*absolute(other), **VERIFY) == "tokens"


@pytest.fixture(params=["folder", "webdav", "s3"])
def remote(request, tmp_path):
    (served := tmp_path / "served").mkdir()
    if request.param == "folder":
        yield {"CUDAENV_CACHE_REMOTE": f"file://{served}"}
    elif request.param == "webdav":
        with nginx(served) as (address, _):
            login = address.replace("//", "//builder:web-secret%40%2F@")
            yield {"CUDAENV_CACHE_REMOTE": f"{login}/dav/compile"}
    else:
        with seaweedfs(served) as (variables, _):
            yield {"CUDAENV_CACHE_REMOTE": "s3://private/compile", **variables}


def test_results_and_steps_travel_through_a_remote(project, tmp_path, remote):
    first, second, third = (machine(project, tmp_path / name, **remote) for name in "abc")
    assert (first.compile(*absolute(first)), first.last.stderr) == ("miss", "")
    assert second.check(*absolute(second)) == "direct"
    third.write({"src/a.cu": KERNEL + "int host() { return 1; }\n"})
    assert third.check(*absolute(third)) == "steps"


def test_a_new_command_asks_the_remote_twice(project, server):
    project.compile(*COMMAND, options=["--remote", f"{server.url}/cache", "--read-only"])
    assert len(server.requests) == 2


def test_a_failing_remote_costs_one_notice_for_the_whole_build(project):
    dead = {"CUDAENV_CACHE_REMOTE": f"http://127.0.0.1:{free_ports(1)[0]}/cache"}
    assert project.compile(*COMMAND, **dead) == "miss"
    assert project.last.stderr.count("notice: compiling without the remote cache") == 1
    assert project.check(*COMMAND, "-DOTHER", **dead) == "tokens"


def test_a_remote_that_refuses_writes_is_still_read(project, server, monkeypatch):
    def refuse(handler):
        handler.rfile.read(int(handler.headers["Content-Length"]))
        handler.head(403, 0)

    monkeypatch.setattr(server.RequestHandlerClass, "do_PUT", refuse, raising=False)
    remote = {"CUDAENV_CACHE_REMOTE": f"{server.url}/cache"}
    project.compile(*COMMAND, **remote)
    assert project.last.stderr.count("notice: only reading the remote cache") == 1
    server.requests.clear()
    project.check(*COMMAND, "-DOTHER", **remote)
    assert server.requests


def test_read_only_keeps_the_remote_unchanged(project, tmp_path):
    (served := tmp_path / "served").mkdir()
    remote = {"CUDAENV_CACHE_REMOTE": f"file://{served}"}
    project.compile(*COMMAND, **remote, CUDAENV_COMPILE_READ_ONLY="1")
    assert not list(served.iterdir())
    assert project.compile(*COMMAND, **remote) == "direct"


def test_only_signed_results_are_taken_from_a_remote(project, tmp_path):
    (served := tmp_path / "served").mkdir()
    remote = {"CUDAENV_CACHE_REMOTE": f"file://{served}"}
    public = project.cudaenv.json("cache", "keygen", tmp_path / "key")["public_key"]
    trusting = remote | {"CUDAENV_CACHE_TRUSTED_KEYS": public}
    signing = trusting | {"CUDAENV_CACHE_SIGNING_KEY": tmp_path / "key"}
    machine(project, tmp_path / "unsigned", **remote).compile(*COMMAND)
    lone = remote | {"CUDAENV_CACHE_SIGNING_KEY": tmp_path / "key"}
    assert machine(project, tmp_path / "lone", **lone).compile(*COMMAND, "-DA") == "miss"
    assert machine(project, tmp_path / "signer", **signing).compile(*COMMAND) == "tokens"
    assert machine(project, tmp_path / "reader", **trusting).compile(*COMMAND) == "direct"


def test_results_travel_as_a_folder_and_fall_to_gc(project, tmp_path):
    project.compile(*COMMAND)
    folder = tmp_path / "results"
    count = project.cudaenv.json("cache", "results", "--export", folder)["results"]
    other = machine(project, tmp_path / "other")
    (own := folder / ("0" * 64)).write_text("the user's")
    assert other.cudaenv.json("cache", "results", "--import", folder) == {"results": count}
    assert list(folder.iterdir()) == [own]
    assert other.compile(*COMMAND) == "direct"
    shutil.rmtree(folder, ignore_errors=True)
    other.cudaenv("cache", "gc", "--max-size", "0")
    assert other.compile(*COMMAND) == "miss"
