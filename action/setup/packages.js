// Translating the package names that Jimver/cuda-toolkit takes into options of "cudaenv install".
// Those are the names of NVIDIA's apt packages on Linux, and of its installer's parts on Windows.
"use strict";

const cudaenv = require("../lib/program");
const runner = require("../lib/runner");

/** @typedef {{profile: string, extras?: string[]}} Group */

const COMPILER_TOOLS = ["cuobjdump", "cuxxfilt", "nvprune"];

/**
 * The packages that are no single component. Each stands for a profile, and for those of its extra
 * components that the release has.
 * @type {Map<string, Group>}
 */
const GROUPS = new Map([
  ["driver-dev", { profile: "compiler" }],
  ["visual-studio-integration", { profile: "compiler" }],
  ["compiler", { profile: "compiler", extras: COMPILER_TOOLS }],
  ["minimal-build", { profile: "compiler", extras: [...COMPILER_TOOLS, "profiler_api"] }],
  ["command-line-tools", { profile: "full" }],
  ["libraries", { profile: "default" }],
  ["libraries-dev", { profile: "default" }],
  ["runtime", { profile: "default" }],
  ["toolkit", { profile: "default", extras: [...COMPILER_TOOLS, "cupti"] }],
  ["tools", { profile: "full" }],
  ["visual-tools", { profile: "full" }],
]);

/** These packages hold nothing that a build uses, or they change the machine. */
const SKIPPED = [
  "display.driver",
  "drivers",
  "gdb-src",
  "gds-tools",
  "occupancy-calculator",
  "samples",
];

/**
 * Reads an input that is a JSON array of names.
 * @param {string} input
 * @returns {string[]}
 */
function names(input) {
  try {
    const list = JSON.parse(runner.input(input) || "[]");
    return list.map((/** @type {string} */ name) => name.trim().toLowerCase());
  } catch {
    throw new Error(`${input} must be a JSON array, such as '["nvcc", "cublas"]'`);
  }
}

/**
 * Returns the options that install what the step's inputs name.
 * @param {() => string[]} releaseComponents Lists the components of the release, when that matters.
 */
function installOptions(releaseComponents) {
  const wanted = [...names("sub-packages"), ...names("non-cuda-sub-packages")];
  if (!wanted.length) return cudaenv.options(["profile"], []);

  // As in Jimver/cuda-toolkit, an empty sub-packages means the whole toolkit whatever else is named.
  /** @type {Group[]} */
  const groups = [{ profile: names("sub-packages").length ? "compiler" : "default" }];
  const components = [];
  for (const name of wanted) {
    const hyphenated = name.replaceAll("_", "-");
    const group = GROUPS.get(hyphenated);
    if (group) groups.push(group);
    else if (SKIPPED.includes(hyphenated))
      console.log(`Skipping ${name}, which builds do not need`);
    else components.push(name);
  }
  const extras = groups.flatMap((group) => group.extras ?? []);
  if (extras.length)
    components.push(...releaseComponents().filter((name) => extras.includes(name)));
  const largest = ["full", "default", "compiler"].find((profile) =>
    groups.some((group) => group.profile === profile),
  );
  return [
    `--profile=${runner.input("profile") || largest}`,
    ...components.map((name) => `--with=${name}`),
  ];
}

module.exports = { installOptions };
