// Installs a toolkit and activates it for the later steps.
"use strict";

const fs = require("node:fs");
const cudaenv = require("../lib/program");
const runner = require("../lib/runner");

const IN_EVERY_WINDOWS_PROFILE = "visual_studio_integration";
/** The package manager's groups, as the profile that holds each. */
const GROUPS = new Map([
  ["compiler", "compiler"],
  ["minimal-build", "compiler"],
  ["driver-dev", "compiler"],
  ["libraries", "default"],
  ["libraries-dev", "default"],
  ["toolkit", "default"],
  ["command-line-tools", "full"],
  ["tools", "full"],
]);

/**
 * @param {string} name
 * @returns {string[]}
 */
function names(name) {
  try {
    const list = JSON.parse(runner.input(name) || "[]");
    return list.map((/** @type {string} */ each) => each.toLowerCase());
  } catch {
    throw new Error(`${name} must be a JSON array, such as '["nvcc", "cublas"]'`);
  }
}

function components() {
  const wanted = [...names("sub-packages"), ...names("non-cuda-sub-packages")];
  if (!wanted.length) return cudaenv.options(["profile"], []);
  const profiles = wanted.map((name) => GROUPS.get(name));
  const profile = ["full", "default"].find((each) => profiles.includes(each)) ?? "compiler";
  const single = wanted.filter((name) => !GROUPS.has(name) && name !== IN_EVERY_WINDOWS_PROFILE);
  return [
    `--profile=${runner.input("profile") || profile}`,
    ...single.map((name) => `--with=${name}`),
  ];
}

/** A toolkit can be had without the cache, so its failures are only reported. */
function caching() {
  const remote = cudaenv.remote();
  if (remote !== "github") return ["--cache", "--ignore-errors", `--remote=${remote}`];
  if (!runner.flag("use-github-cache") || !runner.cacheAllows("read")) return [];
  return [
    "--cache",
    "--ignore-errors",
    "--remote=github",
    ...(runner.cacheAllows("write") ? [] : ["--read-only"]),
  ];
}

function exportToken() {
  runner.tell("add-mask", process.env.ACTIONS_RUNTIME_TOKEN ?? "");
  for (const name of ["ACTIONS_RUNTIME_TOKEN", "ACTIONS_RESULTS_URL"]) {
    runner.assign("GITHUB_ENV", name, process.env[name] ?? "");
  }
  runner.assign("GITHUB_ENV", "CUDAENV_CACHE_REMOTE", cudaenv.remote());
}

runner.step(() => {
  const program = cudaenv.locate();
  const version = runner.input("cuda") || (fs.existsSync(".cuda-version") ? "" : "latest");
  const [toolkit] = cudaenv.run(program, [
    ...["install", ...(version ? [version] : []), ...components(), ...caching()],
    ...cudaenv.options(["host-compiler"], []),
    ...(runner.input("selftest").toLowerCase() === "false" ? ["--no-selftest"] : []),
  ]).toolkits;
  cudaenv.run(program, ["env", toolkit.version, "--shell=github"]);
  runner.assign("GITHUB_OUTPUT", "cuda", toolkit.version);
  runner.assign("GITHUB_OUTPUT", "CUDA_PATH", toolkit.path);
  // CMake can still be given the toolkit's root, so a runner that forbids this is only warned.
  if (cudaenv.WINDOWS)
    runner.step(() => cudaenv.run(program, ["vs", "install", toolkit.version]), "warning");
  if (runner.flag("export-cache-token")) exportToken();
});
