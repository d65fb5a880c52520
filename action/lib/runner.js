// The runner's side of an action: inputs, outputs, state and annotations.
"use strict";

const crypto = require("node:crypto");
const fs = require("node:fs");
const os = require("node:os");

/** @param {string} name */
function input(name) {
  return (process.env[`INPUT_${name.toUpperCase()}`] ?? "").trim();
}

/** @param {string} name */
function required(name) {
  if (!input(name)) throw new Error(`the input '${name}' is required`);
  return input(name);
}

/** @param {string} name */
function flag(name) {
  return input(name).toLowerCase() === "true";
}

/**
 * @param {"GITHUB_OUTPUT" | "GITHUB_ENV" | "GITHUB_STATE" | "GITHUB_PATH"} file
 * @param {string} line
 */
function append(file, line) {
  const path = process.env[file];
  if (!path) throw new Error(`${file} is not set`);
  fs.appendFileSync(path, line + os.EOL);
}

/**
 * @param {"GITHUB_OUTPUT" | "GITHUB_ENV" | "GITHUB_STATE"} file
 * @param {string} name
 * @param {string} value
 */
function assign(file, name, value) {
  const end = `end_${crypto.randomUUID()}`;
  append(file, [`${name}<<${end}`, value, end].join(os.EOL));
}

/**
 * @param {"error" | "warning" | "add-mask"} command
 * @param {string} text
 */
function tell(command, text) {
  console.log(`::${command}::${text.replace(/[%\r\n]/g, encodeURIComponent)}`);
}

/**
 * Runs a step. What it throws is an error that fails the step, or only a warning.
 * @param {() => void} body
 * @param {"error" | "warning"} severity
 */
function step(body, severity = "error") {
  try {
    body();
  } catch (error) {
    tell(severity, error instanceof Error ? error.message : String(error));
    process.exitCode = severity === "error" ? 1 : 0;
  }
}

/**
 * Whether the runner lets this job read or write its cache.
 * @param {"read" | "write"} access
 */
function cacheAllows(access) {
  const mode = (process.env.ACTIONS_CACHE_MODE ?? "").toLowerCase();
  return mode !== "none" && mode !== (access === "read" ? "write-only" : "read");
}

module.exports = { input, required, flag, append, assign, tell, step, cacheAllows };
