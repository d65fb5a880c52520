"""Compile results are derived, so an earlier release's may be misses, but are never wrong."""

from tests.compile.project import PTX, Project
from tests.compile.toolkits import toolkit
from tests.support.program import Cudaenv
from tests.support.stored import each_release, unpack


@each_release("compile_results")
def test_they_give_nvccs_result(stored, tmp_path):
    unpack(stored, tmp_path)
    project = Project(Cudaenv(tmp_path, CUDAENV_CACHE_REMOTE=tmp_path / "share"), toolkit("12.2"))
    project.cudaenv("cache", "stats", "--zero")
    outcome = project.check(*PTX)
    # The keys of 0.2.0 overlooked inputs, so nothing that it stored may be used.
    assert outcome == "miss" or stored.parent.name != "0.2.0"
    assert project.compile(*PTX) == "direct"
