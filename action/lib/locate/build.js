// Building the program from the action's own checkout, where no release serves.
"use strict";

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const runner = require("../runner");
const checkout = require("./checkout");

/** Settings of the job's own build, which would choose another compiler or other libraries for ours. */
const BUILD_SETTINGS =
  /^(CC|AR|BUILD|\w*FLAGS|MAKE\w*|CPATH|C_INCLUDE_PATH|\w*LIBRARY_\w+|PKG_CONFIG\w*|GCC_EXEC_PREFIX)$/i;

// The packages come first, because make asks the compiler which system it builds for. The time that
// -O2 takes would be paid by every job, and the hot loops are in the libraries.
const MAKE = `scripts/install-build-deps && make -s -j${os.availableParallelism()} CC=gcc CFLAGS=-O1`;

/**
 * Runs make in a copy of the checkout, and returns the folder in which the program should then be.
 * Windows runners have MSYS2, and there the program needs its DLLs beside it.
 * @param {string} cwd
 */
function make(cwd) {
  const kept = Object.entries(process.env).filter(([name]) => !BUILD_SETTINGS.test(name));
  const env = Object.fromEntries(kept);
  if (runner.WINDOWS) {
    const script = `${MAKE} dist-windows WINDOWS_ZIP=build/standalone.zip`;
    Object.assign(env, { MSYSTEM: "UCRT64", CHERE_INVOKING: "1" });
    spawnSync("C:\\msys64\\usr\\bin\\bash.exe", ["-lc", script], { cwd, env, stdio: "inherit" });
    return path.join(cwd, "build", "standalone");
  }
  env.PATH = `/usr/bin:/bin:${env.PATH}`;
  spawnSync("/bin/sh", ["-c", MAKE], { cwd, env, stdio: "inherit" });
  return path.join(cwd, "build");
}

/** Returns the program's path. It depends on this machine's libraries, so it lasts for one job. */
function program() {
  const folder = fs.mkdtempSync(path.join(runner.temporaryFolder(), "cudaenv-build-"));
  const left = [".git", "build", "node_modules"];
  fs.cpSync(checkout.ROOT, folder, {
    recursive: true,
    filter: (source) => source === checkout.ROOT || !left.includes(path.basename(source)),
  });
  const built = path.join(make(folder), checkout.PROGRAM_NAME);
  if (!fs.existsSync(built))
    throw new Error("cannot build cudaenv; use the action at a release's tag, or set cudaenv-path");
  return built;
}

module.exports = { program };
