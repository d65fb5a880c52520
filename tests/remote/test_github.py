"""GitHub's cache service, in both of its versions."""

import time

import pytest

from tests.remote.remotes import only
from tests.support import trees
from tests.support.stored import each_release, unpack
from tests.support.trees import MIB, noise

BOTH_VERSIONS = only("github", "github-v1")
SAVE = "save --key k --path build".split()


@BOTH_VERSIONS
def test_an_expired_download_address_is_renewed(machine, proxy, service):
    wanted = machine().saved("k", {"a": noise(20 * MIB)})
    proxy.faults["/container/"] = [None, None, service.signatures.clear]
    assert machine(http_proxy=proxy.url).fresh("k") == wanted
    assert len(proxy.asked("GetCacheEntryDownloadURL") + proxy.asked("cache?keys=")) == 2


@BOTH_VERSIONS
def test_only_listing_and_removing_need_a_rest_token(machine, service, proxy):
    cache = machine(GITHUB_TOKEN=None, http_proxy=proxy.url)
    proxy.faults["Finalize"] = [404]
    wanted = cache.saved("two", {"a": noise(MIB)})
    assert machine(GITHUB_TOKEN=None).fresh("t", "--restore-key", "t") == wanted
    assert "GITHUB_TOKEN" in cache.error("list")
    service.read_only = True
    assert "write denied" in cache.error(*SAVE)


@only("github")
@pytest.mark.parametrize(
    "variables, version",
    [
        ({}, 2),
        ({"GITHUB_SERVER_URL": None}, 2),
        ({"GITHUB_SERVER_URL": "https://corp.ghe.com"}, 2),
        ({"GITHUB_SERVER_URL": "https://enterprise.example"}, 1),
        ({"ACTIONS_CACHE_SERVICE_V2": None}, 1),
        ({"ACTIONS_CACHE_SERVICE_V2": None, "ACTIONS_CACHE_URL": None}, 2),
        ({"ACTIONS_RESULTS_URL": None}, 1),
    ],
)
def test_the_runners_variables_choose_the_version(machine, service, proxy, variables, version):
    both = {"ACTIONS_CACHE_URL": f"{service.url}/tenant-secret", "http_proxy": proxy.url}
    assert machine(**both | variables).fresh("k") is None
    assert bool(proxy.asked("/twirp/")) == (version == 2)
    assert bool(proxy.asked("/_apis/")) == (version == 1)


@only("github")
def test_no_service_is_an_error_of_its_own_kind(machine):
    cache = machine(ACTIONS_RESULTS_URL=None)
    assert cache.json("restore", "--key", "k", status=1)["error"]["kind"] == "unavailable"
    result = cache.json(*"run --key k --path build --ignore-errors -- mkdir build".split())
    assert result["status"] == 0 and "no cache service" in result["ignored_error"]


@BOTH_VERSIONS
@pytest.mark.parametrize("seconds, limit, requests", [("300", None, 1), ("1", "2", 3)])
def test_throttling_delays_a_command_only_up_to_the_limit(machine, proxy, seconds, limit, requests):
    proxy.faults["http"] = [(429, {"Retry-After": seconds})] * 100
    cache = machine(http_proxy=proxy.url, CUDAENV_THROTTLE_WAIT=limit)
    error = cache.json("restore", "--key", "k", status=1)["error"]
    assert error["kind"] == "unavailable" and "throttling" in error["message"]
    assert len(proxy.requests) == requests


@only("github")
def test_a_retry_after_may_be_a_date(machine, proxy):
    date = time.strftime("%a, %d %b %Y %H:%M:%S GMT", time.gmtime(time.time() + 200))
    proxy.faults["http"] = [(429, {"Retry-After": date})]
    assert "throttling" in machine(http_proxy=proxy.url).error("restore", "--key", "k")


@only("github")
def test_a_refusal_without_a_reason_fails_at_once(machine, service):
    service.CreateCacheEntry = lambda key, version: {"ok": False}
    cache = machine()
    trees.write(cache.build, {"a": "1"})
    said = cache.error(*SAVE)
    assert "gives no reason" in said and "Waiting" not in said


@only("github")
def test_a_taken_key_without_a_reason_is_waited_for(machine, service, proxy):
    create = service.CreateCacheEntry

    def create_without_reasons(key, version):
        answer = create(key, version)
        return answer if answer.get("ok") else {"ok": False}

    def let_a_rival_win():
        machine().saved("k", {"a": "rival"})

    service.CreateCacheEntry = create_without_reasons
    proxy.faults["CreateCacheEntry"] = [let_a_rival_win]
    assert not machine(http_proxy=proxy.url).save("k", files={"a": "ours"})["saved"]
    assert len(service.saved) == 1


@only("github-v1")
def test_the_secret_in_the_services_path_is_never_shown(machine):
    cache = machine()
    trees.write(cache.build, {"a": "1"})
    said = cache(*SAVE, "-v").stderr + cache("restore", "--key", "k", "-v").stderr
    said += cache.error("restore", "--key", "k", ACTIONS_RUNTIME_TOKEN="wrong")
    assert "PATCH " in said and "HTTP 401" in said and "secret" not in said


@BOTH_VERSIONS
@each_release("github")
def test_a_blob_of_a_release_is_restored_and_built_on(machine, service, stored, tmp_path):
    old = unpack(stored, tmp_path / "old")
    for key, version, data in old["blobs"]:
        service.add(key, version, bytes.fromhex(data))
    cache = machine()
    assert cache.fresh("v-1") == old["v-1"] and "v-1" in cache.keys()
    wanted = build_on_newest(machine(), "v-2", {"c": "more"})
    assert machine().fresh("v-2") == wanted and machine().fresh("v-1") == old["v-1"]


def build_on_newest(cache, key, files):
    """Does what a CI job does, and returns what it has built."""
    assert cache.fresh(key, "--restore-key", "v-")
    assert cache.save(key, files=files)["saved"]
    return trees.snapshot(cache.build)


@BOTH_VERSIONS
def test_saves_after_a_prefix_hit_stay_small_and_chains_short(machine, service, proxy):
    machine().saved("v-0", {"library": noise(8 * MIB)})
    for number in range(1, 8):
        wanted = build_on_newest(machine(), f"v-{number}", {f"{number}.o": noise(50_000, number)})
        assert len(service.saved[-1]["data"]) < MIB / 2
    assert machine(http_proxy=proxy.url).fresh("v-7") == wanted
    assert 2 <= len({url.split("?")[0] for url, _ in proxy.requests if "/container/" in url}) <= 4
    assert machine()("verify").stdout == "8 of 8 entries are whole\n"


@only("github")
@pytest.mark.parametrize("saved_again", [False, True])
def test_an_evicted_base_is_a_miss_that_the_next_save_repairs(machine, service, saved_again):
    files = {"library": noise(4 * MIB)}
    machine().saved("v-0", files)
    builder = machine()
    wanted = build_on_newest(builder, "v-1", {"more": "1"})
    service.delete(service.saved[0]["id"])
    if saved_again:
        machine().saved("v-0", {"library": noise(4 * MIB, 1)})
    reader = machine()
    assert not reader.restore("v-1", "--lookup-only")["matched_key"]
    assert "was evicted" in reader("restore", "--key", "v-1").stderr and not reader.build.exists()
    assert builder.save("v-1")["saved"] and machine().fresh("v-1") == wanted


@only("github")
def test_a_replaced_entry_may_build_on_its_own_last_generation(machine, service):
    cache = machine()
    cache.saved("k", {"library": noise(4 * MIB)})
    assert cache.save("k", "--replace", files={"more": "1"})["bytes_new"] < MIB
    assert machine().fresh("k") == trees.snapshot(cache.build)


@only("github")
@pytest.mark.parametrize("request_part", ["comp=block&", "comp=blocklist"])
def test_an_expired_upload_address_starts_the_save_again(machine, service, proxy, request_part):
    proxy.faults[request_part] = [service.signatures.clear]
    wanted = machine(http_proxy=proxy.url).saved("k", {"a": noise(MIB)})
    assert service.saved[0]["key"].endswith(".2") and machine().fresh("k") == wanted


@BOTH_VERSIONS
@pytest.mark.parametrize("shared", ["x" * 196, "x" * 197, "Job=Linux;" * 48], ids=len)
def test_long_restore_keys_find_their_own_entries(machine, service, shared):
    cache = machine()
    wanted = {job: cache.saved(f"{shared}{job}-1", {"job": job}) for job in "ab"}
    for job in "ab":
        assert machine().fresh("none", "--restore-key", f"{shared}{job}-") == wanted[job]
    assert machine().fresh("none", "--restore-key", f"{shared}c-") is None
    assert len(cache.keys()) == 2
    for job in "ab":
        cache("rm", f"{shared}{job}-1")
    assert service.saved == []
