// Installs a toolkit and activates it for the later steps.
"use strict";

const fs = require("node:fs");
const { locate } = require("../lib/locate");
const cudaenv = require("../lib/program");
const runner = require("../lib/runner");
const summary = require("../lib/summary");
const cluster = require("./cluster");
const compileCache = require("./compile-cache");
const packages = require("./packages");

/** The runner gives these to actions only, and the program needs them to reach GitHub's cache. */
const CACHE_SERVICE_VARIABLES = [
  "ACTIONS_RUNTIME_TOKEN",
  "ACTIONS_RESULTS_URL",
  "ACTIONS_CACHE_URL",
  "ACTIONS_CACHE_SERVICE_V2",
];

/** Returns the version as an argument, or no argument where the program can choose by itself. */
function versionArguments() {
  // An earlier setup step leaves CUDAENV_VERSION behind, and it would overrule the project's files.
  if (process.env.CUDAENV_VERSION === process.env.CUDAENV_ACTIVE)
    delete process.env.CUDAENV_VERSION;
  if (runner.input("cuda")) return [runner.input("cuda")];
  const chosen =
    process.env.CUDAENV_VERSION ||
    runner.input("for-torch") ||
    ["locked", "for-driver"].some(runner.flag) ||
    [".cuda-version", "cudaenv.lock"].some((file) => fs.existsSync(file));
  return chosen ? [] : ["latest"];
}

/**
 * Returns the names of all components of the release that `install` would choose.
 * @param {string} program
 * @param {string[]} choice
 * @returns {string[]}
 */
function releaseComponents(program, choice) {
  const plan = cudaenv.run(program, ["install", ...choice, "--profile=full", "--dry-run"]);
  return plan.toolkits[0].archives.map((/** @type {cudaenv.Answer} */ each) => each.component);
}

/** A toolkit can be had without the cache, so the cache's failures do not fail the install. */
function cacheOptions() {
  const wanted = cudaenv.remote() !== "github" || runner.flag("use-github-cache");
  if (!wanted || !cudaenv.remoteAllows("read")) return [];
  return [
    ...["--cache", "--ignore-errors", `--remote=${cudaenv.remote()}`],
    ...(cudaenv.remoteAllows("write") ? [] : ["--read-only"]),
  ];
}

/** @param {cudaenv.Answer | null} report */
function describeSelftest(report) {
  if (!report) return "Not run";
  const counts = `${report.passed} passed, ${report.failed} failed, ${report.skipped} skipped`;
  const gpus = report.gpus.map((/** @type {cudaenv.Answer} */ gpu) => gpu.name);
  if (gpus.length) return `${counts}, on ${gpus.join(", ")}`;
  const built = report.checks.filter((/** @type {cudaenv.Answer} */ check) => check.built);
  return `${counts}; ${built.length} compiled and linked, and there is no GPU to run them`;
}

/**
 * Installs the toolkit and returns its description. The summary is written after a failure too.
 * @param {string} program
 * @returns {cudaenv.Answer}
 */
function install(program) {
  const start = performance.now();
  const choice = [
    ...versionArguments(),
    ...cudaenv.options(["source", "for-torch"], ["for-driver"]),
  ];
  const answer = cudaenv.attempt(program, [
    ...["install", ...choice, ...cacheOptions()],
    ...packages.installOptions(() => releaseComponents(program, choice)),
    ...cudaenv.options(
      ["without", "headers", "target", "host-compiler"],
      ["locked", "require-gpu"],
    ),
    ...(runner.input("selftest").toLowerCase() === "false" ? ["--no-selftest"] : []),
  ]);
  const toolkit = answer.toolkits?.[0];
  summary.table(["Toolkit", toolkit ? `CUDA ${toolkit.version}` : "Not installed"], {
    Components: toolkit?.components.join(", "),
    Source: toolkit?.source,
    Size:
      toolkit && `${summary.size(toolkit.size)}, ${summary.size(toolkit.downloaded)} downloaded`,
    "Host compiler": toolkit?.selftest?.host_compiler,
    Selftest: toolkit && describeSelftest(toolkit.selftest),
    Error: answer.error?.message,
    Time: summary.since(start),
  });
  cudaenv.check(answer);
  if (answer.ignored_error)
    runner.command("warning", `Installed without the cache: ${answer.ignored_error}`);
  return toolkit;
}

function exportCacheToken() {
  const hasService = process.env.ACTIONS_RESULTS_URL || process.env.ACTIONS_CACHE_URL;
  if (!hasService && cudaenv.remote() === "github") {
    runner.command("warning", "This runner has no cache service, so run steps use a local cache");
    return;
  }
  if (process.env.ACTIONS_RUNTIME_TOKEN)
    runner.command("add-mask", process.env.ACTIONS_RUNTIME_TOKEN);
  for (const name of CACHE_SERVICE_VARIABLES) {
    runner.assign("GITHUB_ENV", name, process.env[name] ?? "");
  }
  cudaenv.exportRemote();
}

runner.step(() => {
  const program = locate();
  const toolkit = install(program);
  // Naming the native platform ends the cross-compiling that an earlier step may have set up.
  const target = runner.input("target") || toolkit.platform;
  // A job that sets the variable itself has no launcher yet, and is treated as if it had the input.
  const turnsCacheOn =
    runner.flag("compile-cache") ||
    runner.input("cluster") !== "" ||
    (/^(1|true|on|yes)$/i.test(process.env.CUDAENV_COMPILE_CACHE ?? "") &&
      !process.env.CMAKE_CUDA_COMPILER_LAUNCHER?.includes("cudaenv"));
  cudaenv.run(program, [
    "env",
    toolkit.version,
    "--shell=github",
    `--target=${target}`,
    ...(turnsCacheOn ? ["--compile-cache"] : []),
  ]);
  runner.assign("GITHUB_OUTPUT", "cuda", toolkit.version);
  runner.assign("GITHUB_OUTPUT", "CUDA_PATH", toolkit.path);
  // CMake can still be given the toolkit's root, so a runner that forbids this only gets a warning.
  if (runner.WINDOWS)
    runner.step(() => cudaenv.run(program, ["vs", "install", toolkit.version]), "warning");
  if (runner.flag("export-cache-token")) exportCacheToken();
  cluster.exportSettings();
  if (turnsCacheOn) compileCache.begin(program, toolkit);
});
