"""Choosing, listing, verifying and removing toolkits."""

import json
import shutil

import pytest

from tests.support.release import COMPILER, publish


@pytest.fixture
def three(cudaenv, server, toolkit):
    for release in ("12.2.0", "11.8.0"):
        publish(server.folder, release)
    cudaenv.install("12.2.0", "11.8", "--profile", "compiler")


def current(cudaenv, **options):
    answer = cudaenv.json("current", **options)
    return answer["version"], answer["chosen_by"]


def test_order_of_choice(cudaenv, three):
    assert current(cudaenv) == ("12.2.2", "default")
    cudaenv("default", "11")
    assert current(cudaenv) == ("11.8.0", "default")
    cudaenv("pin", "12.2.0")
    (cudaenv.cwd / "a/b").mkdir(parents=True)
    assert current(cudaenv, cwd=cudaenv.cwd / "a/b") == ("12.2.0", "pin")
    assert current(cudaenv, CUDAENV_VERSION="cu122") == ("12.2.2", "variable")
    assert "not installed" in cudaenv.error("default", "13")


def test_commands_follow_a_named_activation_and_env_follows_the_pin(cudaenv, three):
    cudaenv("pin", "12.2.0")
    script = 'eval "$(cudaenv env 11.8)"; cudaenv path; eval "$(cudaenv env)"; echo "$CUDA_PATH"'
    assert cudaenv.shell(script).split() == [str(cudaenv.root(v)) for v in ("11.8", "12.2.0")]


@pytest.mark.parametrize(
    "content", [b"11.8", b"\xef\xbb\xbf11.8\r\n", b"\n# why\n  V11.8\t# old\n\n", b"#\r11.8\r"]
)
def test_pins_as_people_save_them(cudaenv, three, content):
    (cudaenv.cwd / ".cuda-version").write_bytes(content)
    assert current(cudaenv) == ("11.8.0", "pin")


@pytest.mark.parametrize(
    "content, words",
    [
        ("12.2\r\n".encode("utf-16"), "UTF-16"),
        (b"<<<<<<< HEAD\n12.2\n=======\n11.8\n>>>>>>> main\n", "merge conflict"),
        (b"\n", "no version"),
        (b"12.2\n11.8\n", "more than one"),
        (b"$(touch ran)\033[2J", "'$(touch ran)\\x1b[2J' is not a CUDA version"),
        pytest.param(b"#" * 100_000, "limit", id="large"),
        (b"12.9", "CUDA 12.9 is not installed"),
    ],
)
def test_bad_pins(cudaenv, toolkit, content, words):
    (cudaenv.cwd / ".cuda-version").write_bytes(content)
    said = cudaenv.error("env")
    assert words in said and ".cuda-version" in said


def test_pin_keeps_comments_and_drives_install(cudaenv, manifest):
    pin = cudaenv.cwd / ".cuda-version"
    pin.write_text("# for the cluster\n11.8 # driver 520\n")
    assert "not installed" in cudaenv("pin", "cu122").stderr
    assert pin.read_text() == "# for the cluster\n12.2 # driver 520\n"
    cudaenv.install()
    assert list(cudaenv.installed()) == ["12.2.2"]


def test_lists(cudaenv, three):
    assert [line[:8] for line in cudaenv("list").stdout.splitlines()] == [
        "  11.8.0",
        "  12.2.0",
        "* 12.2.2",
    ]
    releases = cudaenv.json("list", "--available", CUDAENV_SOURCES=None)["releases"]
    assert {"version": "12.2.2", "sources": ["nvidia", "conda"], "installed": True} in releases
    components = cudaenv.json("list", "--components", "12.2")["components"]
    assert [each["name"] for each in components if each["installed"]] == COMPILER
    assert {each["name"]: each["profile"] for each in components}["cublas"] == "default"


def test_uninstall(cudaenv, three):
    assert "12.2.0, 12.2.2" in cudaenv.error("uninstall", "12.2")
    cudaenv("uninstall", "12.2.2")
    assert list(cudaenv.installed()) == ["11.8.0", "12.2.0"]
    assert "no CUDA version is chosen" in cudaenv.error("current")
    assert "not installed" in cudaenv.error("uninstall", "12.2.2")


def test_verify_and_repair(cudaenv, server, toolkit):
    header = toolkit / "include/thrust/sort.h"
    header.chmod(0o644)
    header.write_text("tros")
    (toolkit / "bin/nvcc").unlink()
    (toolkit / "lib64").unlink()
    (toolkit / "lib64").symlink_to("bin")
    (toolkit / "mine").write_text("kept")
    damaged = cudaenv.json("verify", status=1)["damaged"]
    assert sorted(each["problem"] for each in damaged) == ["changed", "missing", "wrong link"]
    server.requests.clear()
    assert cudaenv.json("verify", "--repair")["repaired"]
    assert len(server.requests) == len(server.asked("cccl")) == 1
    assert header.read_text() == "sort" and (toolkit / "mine").exists()


def test_a_toolkit_outlives_its_store(cudaenv, toolkit):
    shutil.rmtree(cudaenv.home / "store")
    cudaenv("verify")
    next((toolkit / ".cudaenv").glob("*.listing")).unlink()
    cudaenv.error("verify")
    assert cudaenv.json("verify", "--repair")["repaired"]


def test_a_damaged_record_is_named_and_replaced(cudaenv, toolkit):
    (toolkit / ".cudaenv/toolkit.json").write_text("{")
    assert "error" in cudaenv.json("list")["toolkits"][0]
    assert "cudaenv install 12.2.2" in cudaenv.error("gc")
    cudaenv.install("12.2")
    cudaenv("verify")


def test_a_record_from_the_future_is_left_alone(cudaenv, toolkit):
    record = toolkit / ".cudaenv/toolkit.json"
    record.write_text(json.dumps({"format": 99}))
    assert "later cudaenv" in cudaenv.error("install", "12.2")
    assert "99" in record.read_text()


def test_gc_drops_only_what_nothing_uses(cudaenv, toolkit):
    cudaenv.install("12.2", "--with", "cublas")
    cudaenv.install("12.2", "--without", "cublas")
    (cudaenv.home / f"downloads/{'ab' * 32}.part").write_text("half")
    expected = cudaenv.json("gc", "--dry-run")
    assert (expected["archives"], expected["downloads"]) == (1, 1)
    assert cudaenv.json("gc") == expected
    assert len(list((cudaenv.home / "store").iterdir())) == 3
    cudaenv("uninstall", "12.2")
    assert cudaenv.json("gc")["bytes"] > 200_000
