// The steps of the three cache actions.
"use strict";

const keys = require("./keys");
const { locate } = require("./locate");
const cudaenv = require("./program");
const runner = require("./runner");
const summary = require("./summary");

/** Runners keep these folders in different places. The workspace is the working directory. */
const MOVABLE_FOLDERS = ["RUNNER_TEMP", "RUNNER_TOOL_CACHE"];

const KEY_EXISTS = "The key exists already. With the input 'replace', a step overwrites it.";

/** @param {string} template */
function entryOptions(template) {
  runner.required("path");
  return [
    `--key=${template}`,
    `--remote=${cudaenv.remote()}`,
    "--match-paths",
    ...MOVABLE_FOLDERS.map((name) => `--relative-to=${name}`),
    ...cudaenv.options(["path", "inputs"], ["allow-outside-links", "read-only"]),
  ];
}

/**
 * Restores the best match and returns the program's answer. As in actions/cache, the key also
 * counts as the first prefix.
 * @param {string} program
 * @param {string} key
 * @param {string[]} prefixes
 * @returns {cudaenv.Answer}
 */
function findEntry(program, key, prefixes) {
  if (!cudaenv.remoteAllows("read")) return { why: "This job may not read GitHub's cache." };
  return cudaenv.attempt(program, [
    ...["cache", "restore", ...entryOptions(keys.templateOf(key))],
    ...[key, ...prefixes].map((prefix) => `--restore-key=${keys.toProgram(prefix)}`),
    ...cudaenv.options([], ["lookup-only", "clean", "ignore-errors"]),
  ]);
}

/**
 * Restores, and sets the step's outputs. Returns the expanded key and whether it was an exact hit.
 * @param {string} program
 */
function restore(program) {
  const start = performance.now();
  const [key, ...prefixes] = keys.ofStep(program);
  runner.assign("GITHUB_OUTPUT", "cache-primary-key", key);
  const found = findEntry(program, key, prefixes);
  const matched = found.matched_key && keys.fromProgram(found.matched_key);
  const failure = found.ignored_error ?? found.error?.message;
  summary.table(["Cache restore", key], {
    Result: found.cache_hit ? "Hit" : matched ? `Partial hit on ${matched}` : "Miss",
    Why: failure ?? found.why,
    Size: matched && `${summary.plural(found.files, "file")}, ${summary.size(found.bytes)}`,
    Written: matched && !runner.flag("lookup-only") && summary.size(found.bytes_written),
    Time: summary.since(start),
  });
  cudaenv.check(found);
  if (matched) {
    runner.assign("GITHUB_OUTPUT", "cache-hit", String(found.cache_hit));
    runner.assign("GITHUB_OUTPUT", "cache-matched-key", matched);
  } else if (runner.flag("fail-on-cache-miss")) {
    throw new Error(failure ?? `there is no cache entry for ${key}`);
  } else if (failure) {
    runner.command("warning", `Going on without the cache: ${failure}`);
  }
  return { key, exact: found.cache_hit === true };
}

/**
 * @param {string} program
 * @param {string} key
 * @param {string} template
 */
function save(program, key, template) {
  if (!cudaenv.remoteAllows("write") || runner.flag("read-only")) {
    console.log(`Not saving ${key}, because this job may not write to the cache`);
    return;
  }
  const start = performance.now();
  const options = [...entryOptions(template), ...cudaenv.options([], ["replace"])];
  const answer = cudaenv.attempt(program, ["cache", "save", ...options]);
  summary.table(["Cache save", key], {
    Result: answer.saved ? "Saved" : "Not saved",
    Why: answer.saved ? null : (answer.error?.message ?? answer.not_saved ?? KEY_EXISTS),
    Size: answer.saved && `${summary.plural(answer.files, "file")}, ${summary.size(answer.bytes)}`,
    Stored: answer.saved && summary.size(answer.bytes_new),
    Time: summary.since(start),
  });
  cudaenv.check(answer);
}

function restoreOnly() {
  runner.step(() => restore(locate()));
}

/** As with actions/cache, a save that fails does not fail the job. */
function saveOnly() {
  runner.step(() => {
    const program = locate();
    const [key] = keys.ofStep(program);
    save(program, key, keys.templateOf(key));
  }, "warning");
}

/** The post step saves under the key as it is now, before the build can change a hashed file. */
function restoreAndPlanSave() {
  runner.step(() => {
    const program = locate();
    const { key, exact } = restore(program);
    if (!exact || runner.flag("replace"))
      runner.assign("GITHUB_STATE", "save", JSON.stringify([program, key]));
  });
}

function saveAsPlanned() {
  runner.step(() => {
    const [program, key] = JSON.parse(process.env.STATE_save || "[]");
    if (program) save(program, key, keys.templateOfEarlier(program, key));
  }, "warning");
}

module.exports = { restoreOnly, saveOnly, restoreAndPlanSave, saveAsPlanned };
