import itertools

import pytest

from tests.cluster.engines import BuildBox, Gateway
from tests.compile.conftest import stand_ins  # noqa: F401
from tests.compile.project import Project
from tests.compile.toolkits import toolkit
from tests.support.program import Cudaenv, finish
from tests.support.server import make_certificate

NUMBERS = itertools.count(1)


class Client(Project):
    def new_source(self):
        """No engine has seen it. Returns the arguments that compile it."""
        kernel = f"__global__ void kernel(int *x) {{ *x = {next(NUMBERS)}; }}\nint host;\n"
        self.write({"a.cu": kernel})
        return ["-c", "a.cu"]

    def build(self, *arguments, **variables):
        """Asserts that the outputs are nvcc's, and returns the tools that the cluster ran. Sets
        `notices` to those that the compile gave."""
        self.cudaenv("cache", "stats", "--zero")
        run = lambda: finish(self.start(*arguments, options=["-v"], **variables))  # noqa: E731
        ours = self.outputs_of(run)
        assert self.outcome() in ("miss", "steps")
        theirs = self.outputs_of(lambda: self.plain(*arguments, **variables))
        self.said = ours.pop("stderr")
        messages = [line for line in theirs.pop("stderr").splitlines() if " time = " not in line]
        assert all(line in self.said for line in messages)
        assert ours == theirs, self.said
        lines = self.said.splitlines()
        self.notices = [line for line in lines if line.startswith("notice: ")]
        return sorted(line.split()[1] for line in lines if line.endswith(" s on the cluster"))


@pytest.fixture
def client(tmp_path, stand_ins):  # noqa: F811
    """CUDA 12.2 has the smallest tools, and the stand-in headers make a compile short."""
    settings = {"CUDAENV_COMPILE_CLUSTER_USE": "always", "CUDAENV_STALL_TIMEOUT": "20"}
    client = Client(Cudaenv(tmp_path, CUDAENV_COMPILE_IR="never", **settings), toolkit("12.2"))
    client.flags = [stand_ins]
    return client


@pytest.fixture(scope="session")
def buildbox():
    with BuildBox(workers=2) as engine:
        yield engine


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    """Each of the server's and the client's is its own authority."""
    folder = tmp_path_factory.mktemp("certificates")
    make_certificate(folder)
    for ending in ("pem", "key"):
        (folder / f"server.{ending}").rename(folder / f"client.{ending}")
    make_certificate(folder)
    return folder


@pytest.fixture(scope="session")
def running_gateway(buildbox, certificates):
    with Gateway(buildbox, certificates) as gateway:
        yield gateway


@pytest.fixture
def gateway(running_gateway, client):
    running_gateway.behave("well")
    client.cudaenv.env["CUDAENV_COMPILE_CLUSTER"] = running_gateway.address
    return running_gateway
