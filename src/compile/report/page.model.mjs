// The log as the page sees it. The page's three scripts are joined into one, in the order model,
// charts and tables, so each import must fit on one line. Text from the log reaches the document
// only as text nodes or on a canvas.
/* global document */

/** A pause this long ends a build, and is cut out of the timeline. */
const PAUSE_SECONDS = 60;

export const OUTCOMES = {
  direct: { label: "direct hit", colour: "#1a9850" },
  tokens: { label: "token hit", colour: "#66bd63" },
  device_ir: { label: "device IR hit", colour: "#35a7a0" },
  steps: { label: "step hit", colour: "#b5b82e" },
  miss: { label: "miss", colour: "#e8833a" },
  error: { label: "error", colour: "#d73027" },
  passed_through: { label: "passed through", colour: "#8a94a0" },
};

export const COLOURS = new Map([
  ["preprocessor", "#9fb4c7"],
  ["cudafe++", "#56b4e9"],
  ["cicc front end", "#b59ce0"],
  ["cicc", "#2b6cb8"],
  ["ptxas", "#e69f00"],
  ["fatbinary", "#8c6d46"],
  ["host compiler", "#cc79a7"],
  ["reused", "#1a9850"],
  ["on the cluster", "#17becf"],
  ["waits for a core", "#8a94a055"],
  ["waits for memory", "#d7302777"],
]);

export const byId = (id) => document.getElementById(id);
export const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
export const most = (items, of) => items.reduce((top, item) => Math.max(top, of(item)), 0);
export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const colourOf = (kind) => COLOURS.get(kind) ?? "#8a94a0";
export const outcomeOf = (compile) => OUTCOMES[compile.outcome] ?? OUTCOMES.miss;
export const why = (compile) => [compile.reason, compile.reuse].filter(Boolean).join("; ");
export const stepName = (step) => (step.target ? `${step.name} for ${step.target}` : step.name);

export function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const minutes = Math.floor(Math.round(seconds) / 60);
  if (minutes < 60) return `${minutes} min ${Math.round(seconds) % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function size(bytes) {
  return bytes < 1e9 ? `${Math.round(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function swatch(colour) {
  const made = element("i");
  made.style.background = colour;
  return made;
}

/** Deals out items to as few lanes as let none overlap, and returns the lanes. */
export function intoLanes(items) {
  const lanes = [];
  for (const item of [...items].sort((a, b) => a.from - b.from)) {
    const lane = lanes.find((each) => each.at(-1).to <= item.from + 1e-3);
    if (lane) lane.push(item);
    else lanes.push([item]);
  }
  return lanes;
}

/** Returns the builds, each a list of compiles in the order of their starts. */
export function splitIntoBuilds(log) {
  const builds = [];
  let end = -Infinity;
  for (const compile of log) compile.started = compile.started_ms / 1000;
  for (const compile of [...log].sort((a, b) => a.started - b.started)) {
    if (compile.started - end > PAUSE_SECONDS) builds.push([]);
    builds.at(-1).push(compile);
    end = Math.max(end, compile.started + compile.seconds);
  }
  return builds;
}

/** Gives the step its place on the timeline, and its parts: any waits, and then the work. */
function placeStep(step, compile) {
  step.from = compile.from + step.start;
  step.to = step.from + step.seconds;
  const hasCore = step.from + step.waited_for_core;
  step.runs = Math.min(hasCore + step.waited_for_memory, step.to);
  step.isLocal = !step.reused && !step.on_cluster;
  const kind = step.isLocal ? step.name : step.reused ? "reused" : "on the cluster";
  step.parts = [
    { kind: "waits for a core", from: step.from, to: hasCore },
    { kind: "waits for memory", from: hasCore, to: step.runs },
  ].filter((part) => part.to > part.from);
  step.parts.push({ kind, from: step.runs, to: step.to });
}

/** Returns each time at which the sum of the peaks of this machine's steps changes, with that sum. */
function memoryLevels(steps) {
  const edges = steps
    .filter((step) => step.isLocal)
    .flatMap((step) => [
      { time: step.runs, bytes: step.peak_memory },
      { time: Math.max(step.to - 1e-3, step.runs), bytes: -step.peak_memory },
    ])
    .sort((a, b) => a.time - b.time);
  let bytes = 0;
  return edges.map((edge) => ({ time: edge.time, bytes: (bytes += edge.bytes) }));
}

function commonFolder(paths) {
  let folder = paths[0] ?? "";
  for (const path of paths)
    while (folder && !(folder.endsWith("/") && path.startsWith(folder)))
      folder = folder.slice(0, -1);
  return folder;
}

/** Lays the builds end to end. Times named `from` and `to` are seconds on that timeline. */
export function modelOf(builds) {
  const compiles = builds.flat();
  const folder = commonFolder(compiles.map((compile) => compile.source).filter(Boolean));
  const cuts = [];
  let end = 0;
  for (const build of builds) {
    if (build !== builds[0]) cuts.push(end);
    for (const compile of build) {
      const path = compile.source || compile.output || "nvcc";
      compile.name = path.startsWith(folder) ? path.slice(folder.length) : path;
      compile.from = end + (compile.started - build[0].started);
      compile.to = compile.from + compile.seconds;
      for (const step of compile.steps) placeStep(step, compile);
      compile.lanes = intoLanes(compile.steps);
    }
    end = most(build, (compile) => compile.to);
  }
  const steps = compiles.flatMap((compile) => compile.steps);
  return { compiles, steps, folder, cuts, end: end || 1e-3, memory: memoryLevels(steps) };
}
