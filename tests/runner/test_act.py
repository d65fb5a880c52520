"""Workflows under act, whose cache server speaks version 1. The actions get the program from a
release on loopback, and the toolkit is the real CUDA 12.2."""

import os

import pytest

from tests.runner.act import Repository, act_program, only_loopback
from tests.support.program import ROOT
from tests.support.real import compiler_mirror
from tests.support.recipes import blocks, recipe
from tests.support.server import Server

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="a network namespace needs root")

PROJECT = {path.name: path.read_text() for path in (ROOT / "tests/real/project").glob("*.*")}
CACHED_STEP = """
on: push
jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - id: cache
        uses: OWNER/cudaenv/action/cache@v0.3.0
        with:
          path: |
            build
            ${{ runner.temp }}/deps
          key: ${{ runner.os }}-${{ hashFiles('source') }}
          restore-keys: ${{ runner.os }}-
      - run: |
          found=$(cat build/out "$RUNNER_TEMP/deps/out" || true)
          echo "hit=${{ steps.cache.outputs.cache-hit }} found=$found."
          mkdir -p build "$RUNNER_TEMP/deps"
          tee build/out "$RUNNER_TEMP/deps/out" <source
          test "$(cat source)" != broken
"""
MATRIX = """
on: push
jobs:
  build:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        cuda: ["11.8", "12.2"]
    steps:
      - run: mkdir output && echo ${{ matrix.cuda }} >output/${{ matrix.cuda }}.whl
      - uses: OWNER/cudaenv/action/cache/save@v0.3.0
        with: { path: output, key: "wheel-${{ github.sha }}-${{ matrix.cuda }}" }
  merge:
    needs: build
    runs-on: ubuntu-latest
    steps:
      - uses: OWNER/cudaenv/action/cache/restore@v0.3.0
        with: { path: output, key: "wheel-${{ github.sha }}-11.8", fail-on-cache-miss: true }
      - uses: OWNER/cudaenv/action/cache/restore@v0.3.0
        with: { path: output, key: "wheel-${{ github.sha }}-12.2", fail-on-cache-miss: true }
      - run: echo merged output/*
"""


@pytest.fixture
def repository(release, checkout, tmp_path):
    mirror_folder = compiler_mirror()
    act_program()
    with only_loopback(), Server(release) as published, Server(mirror_folder) as mirror:
        repository = Repository(
            tmp_path,
            checkout,
            CUDAENV_RELEASE_URL=published.url,
            CUDAENV_SOURCES="nvidia",
            CUDAENV_MIRROR=f"{mirror.url}/nvidia",
            CUDAENV_TRUST_MIRROR="1",
        )
        repository.mirror = mirror
        yield repository


def test_a_miss_then_a_hit_then_a_prefix(repository):
    log = repository.push(CACHED_STEP, {"source": "1"})
    assert "hit= found=." in log and "Downloaded cudaenv-" in log and "| Result | Miss |" in log
    log = repository.push(CACHED_STEP)
    assert "hit=true found=11." in log and "Downloaded cudaenv-" not in log
    assert "hit=false found=11." in repository.push(CACHED_STEP, {"source": "2"})
    repository.push(CACHED_STEP, {"source": "broken"}, succeeds=False)
    assert "hit=false found=22." in repository.push(CACHED_STEP, {"source": "3"})


def test_without_a_cache_service_the_job_builds(repository):
    log = repository.push(CACHED_STEP, {"source": "1"}, ["--no-cache-server"])
    assert "hit= found=." in log and "Going on without the cache" in log


def test_a_matrix_is_merged_in_a_last_job(repository):
    assert "merged output/11.8.whl output/12.2.whl" in repository.push(MATRIX)


def test_the_first_example_of_the_docs(repository):
    """The mirror lacks the libraries, so the example gets only the compiler."""
    workflow = blocks(ROOT / "docs/actions.md", "yaml")[0].replace(', "cublas_dev"', "")
    assert "Building CUDA object" in repository.push(workflow, PROJECT)
    repository.mirror.requests.clear()
    log = repository.push(workflow, {"README": "another commit"})
    assert "0 B downloaded" in log and "compiled and linked" in log
    assert repository.mirror.requests == []


def test_the_compile_cache_keeps_the_work_of_a_failed_job(repository):
    workflow = blocks(ROOT / "docs/actions.md", "yaml")[1]
    log = repository.push(f"{workflow}      - run: exit 1\n", PROJECT, succeeds=False)
    assert "| Hits | 0 |" in log and "| Saved | " in log
    log = repository.push(workflow)
    assert "| Misses | 0 |" in log and "| Hits | 0 |" not in log and "| Saved | " not in log


def test_the_recipe_for_catalyst(repository):
    (workflow,) = recipe("catalyst", "yaml")
    scripts = {
        "ci/build-llvm.sh": "mkdir llvm-build; echo $LLVM_COMMIT >llvm-build/a; echo Compiling",
        "ci/build.sh": 'echo "Using $(cat llvm-build/a)"',
    }
    first, second = (repository.push(workflow, scripts, ["--var=LLVM_COMMIT=c0"]) for _ in "12")
    assert "Using c0" in first and "Using c0" in second
    assert "Compiling" in first and "Compiling" not in second


def test_the_recipe_for_tiny_cuda_nn(repository):
    """One row of the matrix runs, with the release and the components that the mirror has."""
    (workflow,), (script,) = recipe("tiny-cuda-nn", "yaml"), recipe("tiny-cuda-nn", "sh")
    rows = [row for row in workflow.splitlines() if "- { os:" not in row or "arch: 89" in row]
    workflow = (
        "\n".join(rows).replace('"11.8"', '"12.2"').replace(', "cublas", "curand", "nvrtc"', "")
    )
    files = PROJECT | {"ci/build.sh": script.replace("--with cublas,curand,nvrtc", "")}
    assert "Built target version" in repository.push(workflow, files)


def test_a_run_step_reaches_the_cache_with_the_exported_token(repository):
    workflow = """
on: push
jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: OWNER/cudaenv/action/setup@v0.3.0
        with: { cuda: "12.2", profile: compiler, selftest: false, export-cache-token: true }
      - run: cudaenv cache run --key 'v-{cuda}' --path out -- sh -c 'nvcc --version | tee out'
"""
    assert "release 12.2" in repository.push(workflow)
    assert "Restored v-12.2.2" in repository.push(workflow)
