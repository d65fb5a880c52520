"""The setup action hands a cluster's settings to the later steps."""

from pathlib import Path

from tests.remote.test_setup_action import job  # noqa: F401

INPUTS = {"cuda": "12.2.2", "selftest": "false", "cluster": "grpcs://127.0.0.1:1/main"}


def test_settings_become_variables_and_files_and_secrets_are_masked(job):  # noqa: F811
    runner = job("runner")
    headers, key = "authorization: Bearer top-secret\nx-team=a", "-----BEGIN KEY-----\nkey-secret"
    more = {"cluster-headers": headers, "cluster-key": key, "cluster-properties": "Pool=large"}
    runner.uses("setup", INPUTS | more)
    exported = runner.written("ENV")
    assert exported["CUDAENV_COMPILE_CLUSTER"] == INPUTS["cluster"]
    assert exported["CUDAENV_COMPILE_CLUSTER_HEADERS"] == headers
    assert exported["CUDAENV_COMPILE_CLUSTER_PROPERTIES"] == "Pool=large"
    assert (
        "CUDAENV_COMPILE_CLUSTER_CA" not in exported and "CMAKE_CUDA_COMPILER_LAUNCHER" in exported
    )
    file = Path(exported["CUDAENV_COMPILE_CLUSTER_KEY"])
    assert file.read_text() == f"{key}\n" and file.stat().st_mode & 0o777 == 0o600
    with_secrets = [line for line in runner.log.splitlines() if "-secret" in line]
    masked = ("Bearer top-secret", "top-secret", "key-secret")
    assert with_secrets == [f"::add-mask::{each}" for each in masked]


def test_an_address_with_a_login_is_refused(job):  # noqa: F811
    runner = job("runner")
    runner.uses("setup", INPUTS | {"cluster": "grpcs://me:secret@127.0.0.1:1"}, status=1)
    assert "cluster-headers" in runner.log and "secret" not in runner.log + str(
        runner.written("ENV")
    )
