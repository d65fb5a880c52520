"""Restores whose target is on an overlay, or on several mounts."""

from tests.support import trees


def test_folders_of_a_lower_layer_are_replaced_and_cleaned(cache, mounts):
    wanted = cache.saved("k", {"x": "a file", "kept/a": "new"})
    trees.remove(cache.build)
    trees.write(cache.build, {"x/deep/y": "", "kept/a": "old", "extra/deep/z": ""})
    mounts.lower_layer(cache.cudaenv.cwd)
    cache.restore("k", "--clean")
    assert trees.snapshot(cache.build) == wanted


def test_a_failure_puts_the_folders_of_a_lower_layer_back(cache, mounts):
    cache.saved("k", {"z": "new"})
    trees.write(cache.build, {"z": "old", "extra/deep/y": "1"})
    (cache.build / "extra/deep").chmod(0o550)
    mounts.lower_layer(cache.cudaenv.cwd)
    mounts.separate(cache.build / "z")
    before = trees.snapshot(cache.build)
    assert "build/z" in cache.error("restore", "--key", "k", "--clean")
    assert trees.snapshot(cache.build) == before


def test_a_volume_inside_the_target(cache, mounts):
    wanted = cache.saved("k", {"a": "1", "volume/sub/b": "2"})
    trees.remove(cache.build)
    trees.write(cache.build, {"volume/extra": ""})
    mounts.separate(cache.build / "volume")
    cache.restore("k", "--clean")
    assert trees.snapshot(cache.build) == wanted
