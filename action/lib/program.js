// Running cudaenv, and turning a step's inputs into its options.
"use strict";

const { spawnSync } = require("node:child_process");
const runner = require("./runner");

/** @typedef {Record<string, any>} Answer The JSON object that a command prints. */

/**
 * Runs a command and returns its answer, which has the member `error` if the command failed.
 * GITHUB_OUTPUT is hidden from the program because the actions write their outputs themselves.
 * @param {string} program
 * @param {string[]} words
 * @returns {Answer}
 */
function attempt(program, words) {
  const result = spawnSync(program, [...words, "--json"], {
    env: { ...process.env, GITHUB_OUTPUT: "" },
    stdio: ["ignore", "pipe", "inherit"],
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  if (!result.stdout)
    throw result.error ?? new Error(`cudaenv ended with ${result.signal ?? result.status}`);
  return JSON.parse(result.stdout);
}

/**
 * Returns the answer, or throws its error together with the hint.
 * @param {Answer} answer
 */
function check(answer) {
  if (answer.error)
    throw new Error([answer.error.message, answer.error.hint ?? ""].join("\n").trim());
  return answer;
}

/**
 * Runs a command and returns its answer, or throws its error.
 * @param {string} program
 * @param {string[]} words
 */
function run(program, words) {
  return check(attempt(program, words));
}

/**
 * Returns an option of the same name for each of `values` that is set and each of `flags` that is true.
 * @param {string[]} values
 * @param {string[]} flags
 */
function options(values, flags) {
  return [
    ...values.filter(runner.input).map((name) => `--${name}=${runner.input(name)}`),
    ...flags.filter(runner.flag).map((name) => `--${name}`),
  ];
}

/** Returns the remote that the workflow chose, or else GitHub's own cache. */
function remote() {
  return runner.input("remote") || process.env.CUDAENV_CACHE_REMOTE || "github";
}

/**
 * Returns whether this job may read or write the remote. The runner restricts only its own cache.
 * @param {"read" | "write"} access
 */
function remoteAllows(access) {
  return remote() !== "github" || runner.cacheAllows(access);
}

module.exports = { attempt, check, run, options, remote, remoteAllows };
