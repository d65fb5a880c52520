// The checkout of cudaenv that holds these actions.
"use strict";

const crypto = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");
const runner = require("../runner");

const ROOT = path.resolve(__dirname, "..", "..", "..");
const MAKEFILE = fs.readFileSync(path.join(ROOT, "Makefile"), "utf8");
const VERSION = MAKEFILE.split("VERSION := ")[1].split(/\s/)[0];
const PROGRAM_NAME = runner.WINDOWS ? "cudaenv.exe" : "cudaenv";

/** @param {string} file */
function sha256(file) {
  return crypto.createHash("sha256").update(fs.readFileSync(file)).digest("hex");
}

/**
 * Reads a file in the format of sha256sum, and returns each digest by its file's name.
 * @param {string} file
 */
function readDigests(file) {
  const lines = fs.readFileSync(file, "utf8").matchAll(/^([0-9a-f]{64}) [ *](.+)$/gm);
  return new Map([...lines].map(([, digest, name]) => [name, digest]));
}

/**
 * Returns whether a standalone build has the same sources as this checkout. Comparing content
 * makes a release serve every ref that leads to it: its tag, a moving tag, a branch or a commit.
 * @param {string} folder
 */
function isSourceOf(folder) {
  return [...readDigests(path.join(folder, "sources.sha256"))].every(([name, digest]) => {
    const file = path.join(ROOT, name);
    return fs.existsSync(file) && sha256(file) === digest;
  });
}

module.exports = { ROOT, VERSION, PROGRAM_NAME, sha256, readDigests, isSourceOf };
