// Hands the settings of a cluster for nvcc's steps to the later steps.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const runner = require("../lib/runner");

/** @param {string} input */
function variableFor(input) {
  return `CUDAENV_COMPILE_${input.toUpperCase().replace("-", "_")}`;
}

/** The runner prints each step's variables, so a secret is masked before it becomes one. */
function maskSecrets() {
  for (const header of runner.lines("cluster-headers")) {
    const value = header.replace(/^[\w.-]+[:=]\s*/, "");
    for (const secret of new Set([value, value.split(" ").at(-1) ?? ""]))
      if (secret) runner.command("add-mask", secret);
  }
  for (const line of runner.lines("cluster-key")) runner.command("add-mask", line);
}

/** Secrets are texts and the program takes files, which go where the runner clears up. */
function exportSettings() {
  if (!runner.input("cluster")) return;
  maskSecrets();
  if (/[@?]/.test(runner.input("cluster")))
    throw new Error("the input 'cluster' takes no login; put a token into 'cluster-headers'");
  for (const input of ["cluster", "cluster-headers", "cluster-properties"])
    if (runner.input(input)) runner.assign("GITHUB_ENV", variableFor(input), runner.input(input));
  for (const input of ["cluster-ca", "cluster-cert", "cluster-key"]) {
    if (!runner.input(input)) continue;
    const folder = fs.mkdtempSync(path.join(runner.temporaryFolder(), "cudaenv-"));
    const file = path.join(folder, `${input}.pem`);
    fs.writeFileSync(file, `${runner.input(input)}\n`, { mode: 0o600 });
    runner.assign("GITHUB_ENV", variableFor(input), file);
  }
}

module.exports = { exportSettings };
