// Getting the program from a release, through the runner's tool cache.
"use strict";

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const runner = require("../runner");
const checkout = require("./checkout");

/** The end of each standalone build's file name, by node's names for the system and processor. */
const BUILDS = new Map([
  ["linux-x64", "linux-x86_64.tar.gz"],
  ["linux-arm64", "linux-aarch64.tar.gz"],
  ["win32-x64", "windows-x86_64.zip"],
]);

/** No release serves this checkout on this machine, so the caller may build the program instead. */
class NoRelease extends Error {}

/** Returns the address of the release's files. An action that is used by its path has none. */
function releaseUrl() {
  const { CUDAENV_RELEASE_URL, GITHUB_SERVER_URL, GITHUB_ACTION_REPOSITORY } = process.env;
  if (CUDAENV_RELEASE_URL) return CUDAENV_RELEASE_URL.replace(/\/$/, "");
  if (!GITHUB_SERVER_URL || !GITHUB_ACTION_REPOSITORY)
    throw new NoRelease("the action's repository is not known");
  return `${GITHUB_SERVER_URL}/${GITHUB_ACTION_REPOSITORY}/releases/download/v${checkout.VERSION}`;
}

/**
 * Downloads one of the release's files into a folder, and returns its path.
 * @param {string} name
 * @param {string} folder
 */
function download(name, folder) {
  const file = path.join(folder, name);
  const words = [path.join(__dirname, "download.js"), `${releaseUrl()}/${name}`, file];
  const env = { ...process.env, NODE_USE_ENV_PROXY: "1" };
  const result = spawnSync(process.execPath, words, { env, encoding: "utf8" });
  if (result.status !== 0) throw new NoRelease(`${name} cannot be had (${result.stdout.trim()})`);
  return file;
}

/**
 * Downloads, checks and unpacks the standalone build inside `stage`, and returns its folder.
 * @param {string} name
 * @param {string} stage
 */
function fetchBuild(name, stage) {
  const expected = checkout.readDigests(download("SHA256SUMS", stage)).get(name);
  if (!expected) throw new NoRelease(`the release has no ${name}`);
  if (checkout.sha256(download(name, stage)) !== expected)
    throw new Error(`${name} does not have the SHA-256 that the release's SHA256SUMS lists`);
  // Windows' own tar reads zips, and the GNU tar of Git, which may come first on PATH, does not.
  const tar = runner.WINDOWS ? `${process.env.SystemRoot}\\System32\\tar.exe` : "tar";
  const result = spawnSync(tar, ["-xf", name], { cwd: stage, stdio: "inherit" });
  if (result.status !== 0) throw new NoRelease(`tar cannot unpack ${name}`);
  return path.join(stage, name.replace(/\.(tar\.gz|zip)$/, ""));
}

/** Returns this version's folder in the tool cache, or in the job's own folder if that is closed. */
function versionFolder() {
  const below = path.join("cudaenv", checkout.VERSION);
  const kept = path.join(process.env.RUNNER_TOOL_CACHE || runner.temporaryFolder(), below);
  try {
    fs.mkdirSync(kept, { recursive: true });
    if (!fs.existsSync(path.join(kept, process.arch))) fs.accessSync(kept, fs.constants.W_OK);
    return kept;
  } catch {
    const temporary = path.join(runner.temporaryFolder(), below);
    fs.mkdirSync(temporary, { recursive: true });
    return temporary;
  }
}

/**
 * Publishes the build with one rename. Runners can share a tool cache, and the first one wins.
 * @param {string} name
 * @param {string} folder
 */
function install(name, folder) {
  const stage = fs.mkdtempSync(`${folder}-stage-`);
  try {
    fs.renameSync(fetchBuild(name, stage), folder);
    console.log(`Downloaded ${name} to ${folder}`);
  } catch (error) {
    if (!fs.existsSync(folder)) throw error;
  } finally {
    fs.rmSync(stage, { recursive: true, force: true });
  }
}

/** Returns the path of the released program that was built from this checkout, or throws NoRelease. */
function program() {
  const machine = `${process.platform}-${process.arch}`;
  if (!BUILDS.has(machine)) throw new NoRelease(`there is no standalone build for ${machine}`);
  const folder = path.join(versionFolder(), process.arch);
  if (!fs.existsSync(folder)) install(`cudaenv-${checkout.VERSION}-${BUILDS.get(machine)}`, folder);
  if (!checkout.isSourceOf(folder))
    throw new NoRelease(`this ref has changed the program since release ${checkout.VERSION}`);
  return path.join(folder, runner.WINDOWS ? "" : "bin", checkout.PROGRAM_NAME);
}

module.exports = { NoRelease, program };
