// Running cudaenv, and turning a step's inputs into its options.
"use strict";

const { spawnSync } = require("node:child_process");
const querystring = require("node:querystring");
const runner = require("./runner");

/** @typedef {Record<string, any>} Answer The JSON object that a command prints. */

const REMOTE_OPTION = "--remote=";
/** Masking a shorter part of a path or a query would garble the log, and hide no token. */
const SHORTEST_TOKEN = 8;

/**
 * Runs a command and returns its answer, which has the member `error` if the command failed.
 * GITHUB_OUTPUT is hidden from the program because the actions write their outputs themselves.
 * A remote may hold a password, so it goes into a variable, which other users cannot see.
 * @param {string} program
 * @param {string[]} words
 * @returns {Answer}
 */
function attempt(program, words) {
  const option = words.find((word) => word.startsWith(REMOTE_OPTION));
  const chosen = option ? { CUDAENV_CACHE_REMOTE: option.slice(REMOTE_OPTION.length) } : {};
  // A step starts in the workspace, and without PWD could not tell how the workflow spells that.
  const workspace = process.env.GITHUB_WORKSPACE ? { PWD: process.env.GITHUB_WORKSPACE } : {};
  const result = spawnSync(program, [...words.filter((word) => word !== option), "--json"], {
    env: { ...process.env, ...chosen, ...workspace, GITHUB_OUTPUT: "" },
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
 * Returns the parts of an address that may be secret, as they are written and decoded.
 * @param {string} address
 */
function secretsIn(address) {
  const rest = /^https?:\/\/(.*)$/is.exec(address.trim())?.[1] ?? "";
  const [place, query = ""] = rest.split(/\?(.*)/s);
  // A raw "?" in the password hides the login from `place`, and a query may hold an "@" too.
  const logins = [place, rest].map((text) => text.slice(0, Math.max(text.lastIndexOf("@"), 0)));
  const parts = [
    ...logins.map((login) => login.replace(/^[^:]*:/, "") || login.replace(/:$/, "")),
    query,
    ...Array.from(place.matchAll(/\/(?:t|token)\/([^/]+)/gi), (match) => match[1]),
    ...[
      ...query.split("&").map((pair) => pair.replace(/^[^=]*=/, "")),
      ...place.split("/").filter((name, index) => index && /[a-z]\d+[a-z]/i.test(name)),
    ].filter((part) => part.length >= SHORTEST_TOKEN),
  ].filter(Boolean);
  return new Set(parts.flatMap((part) => [part, querystring.unescape(part)]));
}

/** Hands the remote to the later steps. The runner prints their variables, except what is masked. */
function exportRemote() {
  for (const secret of secretsIn(remote())) runner.command("add-mask", secret);
  runner.assign("GITHUB_ENV", "CUDAENV_CACHE_REMOTE", remote());
}

/**
 * Returns whether this job may read or write the remote. The runner restricts only its own cache.
 * @param {"read" | "write"} access
 */
function remoteAllows(access) {
  return remote() !== "github" || runner.cacheAllows(access);
}

module.exports = { attempt, check, run, options, remote, exportRemote, remoteAllows };
