import pytest

from tests.support import daemons


@pytest.fixture(params=["file", "http"])
def remote(request, tmp_path):
    if request.param == "file":
        yield f"file://{tmp_path}/share"
        return
    (tmp_path / "nginx").mkdir()
    with daemons.nginx(tmp_path / "nginx") as (plain, _):
        yield plain.replace("//", "//builder:web-secret%40%2F@") + "/dav/cache"
