// Runs GitHub's own cache client on the inputs of a step: actions-cache.mjs save|restore
// It prints the key that matched, as JSON, on its last line.
import * as cache from "@actions/cache";

const lines = (name) => (process.env[`INPUT_${name}`] ?? "").split("\n").filter(Boolean);
const key = process.env.INPUT_KEY;
let matched;
if (process.argv[2] === "save") {
  await cache.saveCache(lines("PATH"), key).catch((error) => console.log(error.message));
} else {
  const lookupOnly = process.env["INPUT_LOOKUP-ONLY"] === "true";
  matched = await cache.restoreCache(lines("PATH"), key, lines("RESTORE-KEYS"), { lookupOnly });
}
console.log(JSON.stringify(matched ?? null));
