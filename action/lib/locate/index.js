// Choosing the cudaenv that a step runs.
"use strict";

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const runner = require("../runner");
const build = require("./build");
const checkout = require("./checkout");
const release = require("./release");

/** Returns the program that the workflow names or has put on PATH, if there is one. */
function providedProgram() {
  const named = runner.input("cudaenv-path");
  if (named && !fs.existsSync(named)) throw new Error(`cudaenv-path: there is no ${named}`);
  if (named) return path.resolve(named);
  return (process.env.PATH ?? "")
    .split(path.delimiter)
    .map((folder) => path.join(folder, checkout.PROGRAM_NAME))
    .find((file) => path.isAbsolute(file) && fs.existsSync(file));
}

/**
 * Returns whether a program runs here and is new enough to know the options that the actions pass.
 * @param {string} program
 */
function isUsable(program) {
  const said = spawnSync(program, ["--version"], { encoding: "utf8" }).stdout ?? "";
  const version = /^cudaenv (\S+)/.exec(said)?.[1] ?? "0";
  return version.localeCompare(checkout.VERSION, "en", { numeric: true }) >= 0;
}

function ownProgram() {
  try {
    const program = release.program();
    if (!isUsable(program)) throw new release.NoRelease("the released program does not run here");
    return program;
  } catch (error) {
    if (!(error instanceof release.NoRelease)) throw error;
    console.log(`Building cudaenv from source, because ${error.message}`);
    return build.program();
  }
}

/** Returns the program's path, and puts its folder on the PATH of the later steps. */
function locate() {
  let program = providedProgram();
  if (program && !isUsable(program)) {
    runner.command(
      "warning",
      `${program} is not cudaenv ${checkout.VERSION} or later, so it is not used`,
    );
    program = undefined;
  }
  // Adding a folder that is on PATH already, such as /usr/bin, would move it ahead of other tools.
  if (program && !runner.input("cudaenv-path")) return program;
  program ??= ownProgram();
  runner.append("GITHUB_PATH", path.dirname(program));
  return program;
}

module.exports = { locate };
