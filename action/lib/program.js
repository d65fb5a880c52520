// Finding, building and running cudaenv.
"use strict";

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const runner = require("./runner");

const WINDOWS = process.platform === "win32";
const NAME = WINDOWS ? "cudaenv.exe" : "cudaenv";

/**
 * GitHub's Windows runners have MSYS2. The bundle has the program's DLLs beside it.
 * @param {string} checkout
 * @param {string[]} words
 */
function buildUnderMsys2(checkout, words) {
  const script =
    'pacman -S --needed --noconfirm make && make "$@" dist-windows "WINDOWS_ZIP=$(cygpath "${2#BUILD=}")/bundle.zip"';
  return spawnSync("C:\\msys64\\usr\\bin\\bash.exe", ["-lc", script, "bash", ...words], {
    cwd: checkout,
    stdio: "inherit",
    env: { ...process.env, MSYSTEM: "UCRT64", CHERE_INVOKING: "1" },
  });
}

/** Builds the action's own checkout, once for each job. */
function build() {
  const folder = path.join(process.env.RUNNER_TEMP ?? os.tmpdir(), "cudaenv-build");
  const checkout = path.resolve(__dirname, "..", "..");
  const jobs = `-j${os.availableParallelism()}`;
  const words = [jobs, `BUILD=${folder.replaceAll("\\", "/")}`, "deps", "all"];
  const result = WINDOWS
    ? buildUnderMsys2(checkout, words)
    : spawnSync("make", words, { cwd: checkout, stdio: "inherit" });
  if (result.status !== 0) {
    throw new Error("cannot build cudaenv; put one on PATH, or name it in 'cudaenv-path'");
  }
  return path.join(folder, WINDOWS ? "bundle" : "", NAME);
}

/** The program's path. Later steps find it on PATH too. */
function locate() {
  const given = runner.input("cudaenv-path");
  if (given && !fs.existsSync(given)) throw new Error(`cudaenv-path: there is no ${given}`);
  const onPath = (process.env.PATH ?? "")
    .split(path.delimiter)
    .map((folder) => path.join(folder, NAME))
    .find((file) => path.isAbsolute(file) && fs.existsSync(file));
  const program = given ? path.resolve(given) : (onPath ?? build());
  if (program !== onPath) runner.append("GITHUB_PATH", path.dirname(program));
  return program;
}

/**
 * Returns the command's JSON, or throws its error. The actions write their outputs themselves.
 * @param {string} program
 * @param {string[]} words
 * @returns {Record<string, any>}
 */
function run(program, words) {
  const result = spawnSync(program, [...words, "--json"], {
    env: { ...process.env, GITHUB_OUTPUT: "" },
    stdio: ["ignore", "pipe", "inherit"],
    encoding: "utf8",
  });
  if (!result.stdout)
    throw result.error ?? new Error(`cudaenv ended with ${result.signal ?? result.status}`);
  const answer = JSON.parse(result.stdout);
  if (answer.error)
    throw new Error([answer.error.message, answer.error.hint ?? ""].join("\n").trim());
  return answer;
}

/**
 * An option for each of these inputs that has a value, and for each of the flags that is true.
 * @param {string[]} values
 * @param {string[]} flags
 */
function options(values, flags) {
  return [
    ...values.filter(runner.input).map((name) => `--${name}=${runner.input(name)}`),
    ...flags.filter(runner.flag).map((name) => `--${name}`),
  ];
}

/** The remote that the workflow chose, or GitHub's own cache. */
function remote() {
  return runner.input("remote") || process.env.CUDAENV_CACHE_REMOTE || "github";
}

module.exports = { WINDOWS, locate, run, options, remote };
