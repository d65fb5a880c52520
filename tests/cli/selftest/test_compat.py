"""When the forward-compatible driver libraries are used. Both drivers are stand-ins."""

import subprocess

import pytest

from tests.support.program import ROOT


@pytest.fixture(autouse=True)
def machine(cudaenv, toolkit, driver_library):
    cudaenv.env |= {"LD_LIBRARY_PATH": str(driver_library.parent), "GPUS": "90", "DRIVER": "12000"}


@pytest.fixture
def compat(toolkit):
    (toolkit / "compat").mkdir()
    command = ["cc", "-shared", "-fPIC", "-DCOMPAT=12020", ROOT / "tests/support/driver.c"]
    subprocess.run([*command, "-o", toolkit / "compat/libcuda.so.1"], check=True)
    return f"{toolkit}/compat"


def ptx_check(report):
    return next(check for check in report["checks"] if check["name"] == "ptx_jit")


def test_an_old_driver_names_the_cure(cudaenv):
    cure = "cudaenv install 12.2.2 --with compat"
    assert cure in ptx_check(cudaenv.json("selftest"))["hint"]
    assert cure in cudaenv("selftest").stdout and cure in cudaenv("doctor").stdout
    assert cure in cudaenv.error("selftest", "--quick", DRIVER="11080", PROGRAM_SAYS="no")


def test_they_are_used_only_on_an_older_driver_whose_gpus_take_them(cudaenv, compat):
    def is_used(**variables):
        path = cudaenv.json("env", **variables)["variables"]["LD_LIBRARY_PATH"]
        return path.startswith(f"{compat}:")

    assert is_used() and is_used(DRIVER="11080")
    assert not is_used(DRIVER="12020") and not is_used(DRIVER="13000")
    assert not is_used(COMPAT_UNSUPPORTED="1") and not is_used(GPUS=None)
    assert compat not in cudaenv("env", "--shell", "modulefile").stdout
    assert "do not work with it" in cudaenv("doctor", COMPAT_UNSUPPORTED="1").stdout


def test_they_make_the_ptx_check_run(cudaenv, compat):
    report = cudaenv.json("selftest")
    assert report["compat"] and ptx_check(report)["status"] == "passed"


def test_active_ones_do_not_pass_for_the_machines_driver(cudaenv, compat):
    script = 'eval "$(cudaenv env)"; eval "$(cudaenv env)"; echo "$LD_LIBRARY_PATH"'
    path, driver = cudaenv.shell(f"{script}; cudaenv doctor --driver").splitlines()[:2]
    assert path.count(compat) == 1 and driver.endswith("supports CUDA 12.0")


def test_a_release_without_its_own_gets_the_newest_of_its_major_version(cudaenv):
    arguments = ("install", "13.5.1", "--profile", "compiler", "--dry-run")
    result = cudaenv(*arguments, "--with", "compat", CUDAENV_SOURCES="pypi,conda")
    assert "cuda-compat" in result.stdout and "machine code but not its PTX" in result.stderr
    for driver, helps in (("12080", True), ("13020", False)):
        said = cudaenv(*arguments, CUDAENV_SOURCES="pypi", DRIVER=driver).stderr
        assert "driver runs CUDA up to" in said and ("--with compat" in said) == helps
