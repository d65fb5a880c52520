// Saves and restores with GitHub's own client: witness.mjs save|restore KEY [PREFIX...]
import * as cache from "@actions/cache";

const [verb, key, ...prefixes] = process.argv.slice(2);
const result =
  verb === "save"
    ? await cache.saveCache(["build"], key)
    : await cache.restoreCache(["build"], key, prefixes);
console.log(`result=${result}`);
