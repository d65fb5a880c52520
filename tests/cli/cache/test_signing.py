"""Signed entries: what a reader with trusted keys restores, and what it does not."""

import hashlib
import stat

import pytest

from tests.support import trees
from tests.support.entry import sealed
from tests.support.release import publish
from tests.support.stored import archive, unpack
from tests.support.trees import MIB, noise


@pytest.fixture
def keys(cache, tmp_path):
    """The variables of a signer, of a reader that trusts it, and of a stranger who signs."""
    cache.cudaenv.env["CUDAENV_CACHE_REMOTE"] = tmp_path / "share"
    public = cache("keygen", tmp_path / "ci.key").stdout
    cache("keygen", tmp_path / "other.key")
    return (
        {"CUDAENV_CACHE_SIGNING_KEY": tmp_path / "ci.key"},
        {"CUDAENV_CACHE_TRUSTED_KEYS": public},
        {"CUDAENV_CACHE_SIGNING_KEY": tmp_path / "other.key"},
    )


def refusal(cache, key, reader):
    trees.remove(cache.build)
    trees.remove(cache.store)
    result = cache("restore", "--key", key, **reader)
    assert "cache-hit=false" in result.stdout and not cache.build.exists()
    return result.stderr


def test_keygen(cache):
    made = cache.json("keygen", "ci.key")
    file = cache.cudaenv.cwd / "ci.key"
    secret = file.read_text()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600 and made["public_key"] in secret
    assert "never overwritten" in cache.error("keygen", "ci.key") and file.read_text() == secret
    cache.saved("k", {"a": "1"}, CUDAENV_CACHE_SIGNING_KEY=secret)
    assert cache.json("show", "k")["signer"] == made["public_key"]


def test_only_what_a_trusted_key_signed_is_restored(cache, keys):
    signer, reader, stranger = keys
    wanted = cache.saved("k-signed", {"a": "1"}, **signer)
    cache.saved("k-unsigned", {"a": "2"})
    cache.saved("k-stranger", {"a": "3"}, **stranger)
    assert "not signed" in refusal(cache, "k-unsigned", reader)
    assert "not in CUDAENV_CACHE_TRUSTED_KEYS" in refusal(cache, "k-stranger", reader)
    assert not cache.restore("k-unsigned", "--lookup-only", **reader)["cache_hit"]
    assert "not signed" in cache.error("export", "--key", "k-unsigned", "-o", "x.zip", **reader)
    assert "1 of 3 entries" in cache("verify", status=1, **reader).stdout
    assert cache.fresh("none", "--restore-key", "k-", **reader) == wanted
    assert cache.fresh("k-signed", "--remote=local", **reader) == wanted


def test_a_signer_replaces_an_entry_that_readers_would_refuse(cache, keys):
    signer, reader, _ = keys
    cache.saved("k", {"a": "planted"})
    wanted = cache.saved("k", {"a": "built"}, **signer)
    assert cache.fresh("k", **reader) == wanted and not cache.save("k", **signer)["saved"]


def test_a_signature_does_not_move_to_another_key(cache, keys, tmp_path):
    signer, reader, _ = keys
    cache.saved("debug", {"a": "1"}, **signer)
    (entry,) = (tmp_path / "share/entries").iterdir()
    data = entry.read_bytes()
    fields_end = next(at for at in range(len(data)) if data.startswith(sealed(data[:at])))
    header = sealed(data[:fields_end].replace(b"debug", b"final"))
    moved = entry.with_name(f"e-final__{hashlib.sha256(b'final').hexdigest()[:32]}")
    moved.write_bytes(sealed(header + data[fields_end + 32 : -32]))
    assert cache.fresh("final")
    assert "changed since it was signed" in refusal(cache, "final", reader)


def test_content_cannot_be_swapped_under_a_signature(cache, keys, tmp_path):
    """The digests of frames are not signed, since a gc changes them."""
    signer, reader, _ = keys
    content = noise(1000)
    cache.saved("k", {"a": content}, **signer)
    (pack,), (entry,) = ((tmp_path / "share" / name).iterdir() for name in ("packs", "entries"))
    data = pack.read_bytes()
    frame = data[8 : data.index(content) + len(content)]
    forged = frame.replace(content, noise(1000, 1))
    pack.write_bytes(data.replace(frame, forged))
    digests = (hashlib.sha256(each).digest() for each in (frame, forged))
    entry.write_bytes(sealed(entry.read_bytes()[:-32].replace(*digests)))
    assert "does not have its digest" in refusal(cache, "k", reader)


def test_repacking_needs_no_key_and_keeps_the_signature(cache, keys):
    signer, reader, _ = keys
    cache.saved("all", {"a": noise(MIB // 4), "b": noise(MIB, 1)}, **signer)
    wanted = cache.saved("part", {"a": noise(MIB // 4)}, **signer)
    cache("rm", "all")
    assert cache.json("gc", CUDAENV_CACHE_GRACE="0")["packs_repacked"] == 1
    trees.remove(cache.store)
    assert cache.fresh("part", **reader) == wanted


def test_install_takes_no_unsigned_component(cudaenv, server, keys):
    signer, reader, _ = keys
    publish(server.folder, "12.2.2")

    def downloaded(**variables):
        trees.remove(cudaenv.home)
        arguments = "install 12.2 --profile compiler --no-selftest --cache".split()
        return cudaenv.json(*arguments, **variables)["toolkits"][0]["downloaded"]

    assert downloaded() and downloaded(**reader) and downloaded(**reader, **signer)
    assert not downloaded(**reader)


def test_a_file_of_keys_as_an_editor_saves_it(cache, keys, tmp_path):
    signer, reader, _ = keys
    wanted = cache.saved("k", {"a": "1"}, **signer)
    text = f"\ufeff# CI\r\n\r\n{reader['CUDAENV_CACHE_TRUSTED_KEYS'].strip()}  # main\r\n"
    (tmp_path / "keys").write_bytes(text.encode())
    assert cache.fresh("k", CUDAENV_CACHE_TRUSTED_KEYS=tmp_path / "keys") == wanted


@pytest.mark.parametrize("name", ["CUDAENV_CACHE_SIGNING_KEY", "CUDAENV_CACHE_TRUSTED_KEYS"])
@pytest.mark.parametrize("value", ["cudaenv-secret-1:123abc", "no/such/123abc", " "])
def test_a_bad_key_is_an_error_that_does_not_quote_it(cache, name, value):
    said = cache.error("restore", "--key", "k", "--ignore-errors", status=2, **{name: value})
    assert name in said and "123abc" not in said


def test_an_entry_of_version_1_does_not_hide_a_signed_one(cache, keys, tmp_path):
    signer, reader, _ = keys
    signed = cache.saved("part", {"a": "signed"}, **signer)
    old = unpack(archive("0.1.0", "entries"), tmp_path)
    assert len(list(tmp_path.glob("share/entries/?-part_*"))) == 2
    assert cache.fresh("part", **reader) == signed
    assert cache.fresh("all") == old["all"] and "not signed" in refusal(cache, "all", reader)


def test_verify_tells_an_unsigned_entry_from_a_damaged_one(cache, keys):
    cache.saved("k", {"a": "1"})
    said = cache("verify", status=1, **keys[1])
    assert said.stdout.startswith("untrusted: k: it is not signed") and "cache rm" in said.stderr


@pytest.mark.parametrize("name", ["CUDAENV_CACHE_TRUSTED_KEYS", "CUDAENV_CACHE_SIGNING_KEY"])
@pytest.mark.parametrize("value", ["", " \n"])
def test_an_empty_setting_is_an_error(cache, name, value):
    cache.saved("k", {"a": "unsigned"})
    trees.remove(cache.build)
    assert name in cache.error("restore", "--key=k", "--ignore-errors", status=2, **{name: value})
    assert not cache.build.exists()


def test_a_job_without_secrets_reads_what_it_trusts_and_saves_nothing(cache, keys):
    signer, reader, _ = keys
    fork = reader | {"CUDAENV_CACHE_SIGNING_KEY": ""}
    assert cache.saved("k", {"a": "1"}, **signer) == cache.fresh("k", **fork)
    assert "empty" in cache.error("save", "--key=new", "--path=build", status=2, **fork)
    assert cache.keys() == ["k"]
