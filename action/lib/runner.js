// The runner's side of an action: inputs, outputs, state and annotations.
"use strict";

const crypto = require("node:crypto");
const fs = require("node:fs");
const os = require("node:os");

const WINDOWS = process.platform === "win32";

/** @param {string} name */
function input(name) {
  return (process.env[`INPUT_${name.toUpperCase()}`] ?? "").trim();
}

/** @param {string} name */
function required(name) {
  if (!input(name)) throw new Error(`the input '${name}' is required`);
  return input(name);
}

/**
 * As in actions/cache, any word but "true" is false. One that is not "false" gets a warning.
 * @param {string} name
 */
function flag(name) {
  const value = input(name).toLowerCase();
  if (!["true", "false", ""].includes(value))
    command("warning", `The input '${name}' takes true or false, so '${value}' counts as false`);
  return value === "true";
}

/**
 * Returns the lines of an input, trimmed and without the blank ones.
 * @param {string} name
 */
function lines(name) {
  return input(name)
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
}

/**
 * Appends a line to one of the files that the runner reads after the step.
 * @param {"GITHUB_OUTPUT" | "GITHUB_ENV" | "GITHUB_STATE" | "GITHUB_PATH"} file
 * @param {string} line
 */
function append(file, line) {
  const path = process.env[file];
  if (!path) throw new Error(`${file} is not set`);
  fs.appendFileSync(path, line + os.EOL);
}

/**
 * Sets an output, a variable or a piece of state. The random delimiter lets the value be any text.
 * @param {"GITHUB_OUTPUT" | "GITHUB_ENV" | "GITHUB_STATE"} file
 * @param {string} name
 * @param {string} value
 */
function assign(file, name, value) {
  const end = `end_${crypto.randomUUID()}`;
  append(file, [`${name}<<${end}`, value, end].join(os.EOL));
}

/**
 * Sends a workflow command, such as an annotation, to the runner.
 * @param {"error" | "warning" | "add-mask"} name
 * @param {string} text
 */
function command(name, text) {
  console.log(`::${name}::${text.replace(/[%\r\n]/g, encodeURIComponent)}`);
}

/**
 * Runs the body of a step. What it throws becomes an annotation, and an error also fails the step.
 * @param {() => void} body
 * @param {"error" | "warning"} severity
 */
function step(body, severity = "error") {
  try {
    body();
  } catch (error) {
    command(severity, error instanceof Error ? error.message : String(error));
    if (severity === "error") process.exitCode = 1;
  }
}

/**
 * Returns whether the runner lets this job read or write GitHub's cache.
 * @param {"read" | "write"} access
 */
function cacheAllows(access) {
  const mode = (process.env.ACTIONS_CACHE_MODE ?? "").toLowerCase();
  return mode !== "none" && mode !== (access === "read" ? "write-only" : "read");
}

/** Returns the folder that the runner empties after each job. */
function temporaryFolder() {
  return process.env.RUNNER_TEMP || os.tmpdir();
}

module.exports = {
  WINDOWS,
  input,
  required,
  flag,
  lines,
  append,
  assign,
  command,
  step,
  cacheAllows,
  temporaryFolder,
};
