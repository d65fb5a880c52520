"""The cache commands, with the arguments that most tests give."""

from tests.support import trees


class Cache:
    def __init__(self, cudaenv):
        self.cudaenv = cudaenv
        self.build = cudaenv.cwd / "build"
        self.store = cudaenv.home / "cache"

    def __call__(self, *arguments, **options):
        return self.cudaenv("cache", *arguments, **options)

    def json(self, *arguments, **options):
        return self.cudaenv.json("cache", *arguments, **options)

    def error(self, *arguments, **options):
        return self.cudaenv.error("cache", *arguments, **options)

    def save(self, key, *arguments, files=None, **options):
        trees.write(self.build, files or {})
        return self.json("save", "--key", key, "--path", "build", *arguments, **options)

    def restore(self, key, *arguments, **options):
        return self.json("restore", "--key", key, "--path", "build", *arguments, **options)

    def fresh(self, key, *arguments, **options):
        """What a restore into an empty folder gives, or None for a miss."""
        trees.remove(self.build)
        matched = self.restore(key, *arguments, **options)["matched_key"]
        assert self.build.exists() == bool(matched)
        return trees.snapshot(self.build) if matched else None

    def saved(self, key, files, **options):
        """Saves just these files, and returns their snapshot."""
        trees.remove(self.build)
        assert self.save(key, files=files, **options)["saved"]
        return trees.snapshot(self.build)

    def keys(self, *arguments, **options):
        return [entry["key"] for entry in self.json("list", *arguments, **options)["entries"]]

    def packs(self):
        return sorted((self.store / "packs").iterdir())
