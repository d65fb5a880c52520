// The steps of the three cache actions.
"use strict";

const cudaenv = require("./program");
const runner = require("./runner");

/** As with actions/cache, Windows has entries of its own unless the workflow shares them. */
function namespace() {
  return cudaenv.WINDOWS && !runner.flag("enableCrossOsArchive") ? "windows-only/" : "";
}

function commonOptions() {
  runner.required("path");
  return [
    `--remote=${cudaenv.remote()}`,
    ...cudaenv.options(["path", "inputs"], ["allow-outside-links", "read-only"]),
  ];
}

/** @param {"read" | "write"} access */
function permitted(access) {
  const allowed = cudaenv.remote() !== "github" || runner.cacheAllows(access);
  if (!allowed) console.log(`Skipped: this job may not ${access} GitHub's cache`);
  return allowed;
}

/**
 * Sets the outputs. Returns the expanded key, and whether it was an exact hit.
 * @param {string} program
 */
function restore(program) {
  const { key } = cudaenv.run(program, ["cache", "key", `--key=${runner.required("key")}`]);
  runner.assign("GITHUB_OUTPUT", "cache-primary-key", key);
  const prefixes = runner
    .input("restore-keys")
    .split("\n")
    .filter((line) => line.trim());
  const words = [
    ...["cache", "restore", `--key=${literal(key)}`, ...commonOptions()],
    ...prefixes.map((prefix) => `--restore-key=${namespace()}${prefix.trim()}`),
    ...cudaenv.options([], ["lookup-only", "clean", "ignore-errors"]),
  ];
  const found = permitted("read") ? cudaenv.run(program, words) : {};
  if (found.matched_key) {
    runner.assign("GITHUB_OUTPUT", "cache-hit", String(found.cache_hit));
    runner.assign(
      "GITHUB_OUTPUT",
      "cache-matched-key",
      found.matched_key.slice(namespace().length),
    );
  } else if (runner.flag("fail-on-cache-miss")) {
    throw new Error(found.ignored_error ?? `there is no cache entry for ${key}`);
  }
  return { key, exact: found.cache_hit === true };
}

/**
 * A template that expands to just this key.
 * @param {string} key
 */
function literal(key) {
  return namespace() + key.replace(/[{}]/g, "$&$&");
}

/**
 * @param {string} program
 * @param {string} template
 */
function save(program, template) {
  if (permitted("write"))
    cudaenv.run(program, ["cache", "save", `--key=${template}`, ...commonOptions()]);
}

function restoreOnly() {
  runner.step(() => restore(cudaenv.locate()));
}

/** As with actions/cache, a save that fails does not fail the job. */
function saveOnly() {
  runner.step(() => save(cudaenv.locate(), namespace() + runner.required("key")), "warning");
}

/** The post step saves under the key as it was now, before the build changes any hashed file. */
function restoreAndPlanSave() {
  runner.step(() => {
    const program = cudaenv.locate();
    const { key, exact } = restore(program);
    if (!exact) runner.assign("GITHUB_STATE", "save", JSON.stringify([program, literal(key)]));
  });
}

function saveAsPlanned() {
  runner.step(() => {
    const [program, template] = JSON.parse(process.env.STATE_save || "[]");
    if (program) save(program, template);
  }, "warning");
}

module.exports = { restoreOnly, saveOnly, restoreAndPlanSave, saveAsPlanned };
