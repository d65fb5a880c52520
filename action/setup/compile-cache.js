// The compile cache in a job. Other remotes hold each result as an object of its own. GitHub limits
// requests, so there the results travel as one entry: in at setup, and out in the post step.
"use strict";

const crypto = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");
const keys = require("../lib/keys");
const cudaenv = require("../lib/program");
const runner = require("../lib/runner");
const summary = require("../lib/summary");

/** A result that no job has used for this long is left out of the next entry. */
const KEPT_SECONDS = 7 * 24 * 60 * 60;

/**
 * @typedef {object} State What the post step needs to know.
 * @property {string} program
 * @property {string} family The start of the keys of this job's entries.
 * @property {number} started The time of the setup, in milliseconds since 1970.
 * @property {cudaenv.Answer} counts The counts at setup, since a runner may keep them between jobs.
 */

function folder() {
  return path.join(runner.temporaryFolder(), "cudaenv-compile-results");
}

/**
 * The first setup step of a job leaves this file for the later ones. Its entry has the results of
 * all toolkits, since it is restored before any compile and saved after the last.
 */
function claimFile() {
  return `${folder()}.json`;
}

/** @param {string} key */
function entryOptions(key) {
  const where = [`--path=${folder()}`, "--relative-to=RUNNER_TEMP", "--remote=github"];
  return [`--key=${keys.toProgram(key)}`, ...where];
}

/** @param {"read" | "write"} access */
function usesGitHub(access) {
  const wanted = cudaenv.remote() === "github" && runner.flag("use-github-cache");
  return wanted && runner.cacheAllows(access);
}

/**
 * Brings in this job's last results, or else those of any job with the same release and platform.
 * Returns whether they were its own.
 * @param {string} program
 * @param {string[]} prefixes
 */
function fetchResults(program, prefixes) {
  const found = cudaenv.run(program, [
    ...["cache", "restore", "--quiet", ...entryOptions(prefixes[0])],
    ...prefixes.map((prefix) => `--restore-key=${keys.toProgram(prefix)}`),
  ]);
  if (found.matched_key) cudaenv.run(program, ["cache", "results", `--import=${folder()}`]);
  return Boolean(found.matched_key && keys.fromProgram(found.matched_key).startsWith(prefixes[0]));
}

/**
 * Saves the recent results under a new key, and returns a description for the summary.
 * @param {State} state
 */
function sendResults({ program, family }) {
  const since = Math.floor(Date.now() / 1000) - KEPT_SECONDS;
  fs.rmSync(folder(), { recursive: true, force: true });
  const words = ["cache", "results", `--export=${folder()}`, `--since=${since}`];
  const { results } = cudaenv.run(program, words);
  if (!results) return undefined;
  const key = family + crypto.randomUUID();
  const saved = cudaenv.run(program, ["cache", "save", ...entryOptions(key)]);
  return `${summary.plural(results, "result")}, ${summary.size(saved.bytes)}`;
}

/**
 * Prepares the compile cache for the later steps. A cache that fails costs only a warning.
 * @param {string} program
 * @param {cudaenv.Answer} toolkit
 */
function begin(program, toolkit) {
  const release = `compile-cache/${toolkit.platform}/${toolkit.version}/`;
  const family = `${release}${runner.input("compile-cache-key")}/`;
  if (cudaenv.remote() !== "github") cudaenv.exportRemote();
  const isFirst = !fs.existsSync(claimFile());
  let hasOwn = !isFirst && JSON.parse(fs.readFileSync(claimFile(), "utf8")).hasOwn;
  if (!hasOwn && usesGitHub("read"))
    runner.step(() => (hasOwn = fetchResults(program, [family, release])), "warning");
  if (!isFirst) return;
  if (usesGitHub("write")) fs.writeFileSync(claimFile(), JSON.stringify({ hasOwn }));
  const started = Date.now();
  /** @type {State} */
  const state = { program, family, started, counts: cudaenv.run(program, ["cache", "stats"]) };
  runner.assign("GITHUB_STATE", "compile_cache", JSON.stringify(state));
}

/** Reports on the job's compiles, and keeps their results if there are new ones. */
function end() {
  if (!process.env.STATE_compile_cache) return;
  /** @type {State} */
  const state = JSON.parse(process.env.STATE_compile_cache);
  fs.rmSync(claimFile(), { force: true });
  const counts = cudaenv.run(state.program, ["cache", "stats", "--files"]);
  // A step that zeroed the counts makes the difference too small, or negative.
  const inThisJob = (/** @type {(counts: cudaenv.Answer) => number} */ count) =>
    count(counts) - (count(counts) < count(state.counts) ? 0 : count(state.counts));
  const laterHits = inThisJob(({ hits }) => hits.tokens + hits.device_ir + hits.steps);
  const misses = inThisJob((each) => each.misses);
  let saved;
  if (misses + laterHits && usesGitHub("write"))
    runner.step(() => (saved = sendResults(state)), "warning");
  summary.table(["Compile cache", "nvcc"], {
    Hits: String(inThisJob(({ hits }) => hits.direct) + laterHits),
    Misses: String(misses),
    "Passed through": String(inThisJob((each) => each.passed_through)),
    "Time saved": `${Math.round(inThisJob((each) => each.seconds_saved))} s`,
    Saved: saved,
  });
  summary.costliestMisses(counts.files ?? [], state.started);
}

module.exports = { begin, end };
