// The three charts, which share one axis of time. Only the rows in sight are drawn.
/* global window, document, getComputedStyle */
import { byId, colourOf, duration, element, intoLanes, most, outcomeOf } from "./page.model.mjs";
import { COLOURS, plural, size, stepName, sum, swatch, why } from "./page.model.mjs";

const RIGHT_MARGIN = 12;
const view = { model: null, from: 0, to: 1, rows: [], left: 0, width: 0, chosen: null };

const xOf = (time) => view.left + ((time - view.from) / (view.to - view.from)) * view.width;
const timeAt = (x) => view.from + ((x - view.left) / view.width) * (view.to - view.from);
const theme = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

function ticks() {
  const least = ((view.to - view.from) / view.width) * 100;
  const steps = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30];
  steps.push(...[1, 2, 5, 10, 15, 30].map((minutes) => 60 * minutes));
  const step = steps.find((each) => each >= least) ?? 3600 * Math.ceil(least / 3600);
  const times = [];
  for (let i = Math.ceil(view.from / step); i * step <= view.to; i++) times.push(i * step);
  return { times, step };
}

/** Clears a canvas at this height, and draws the grid and the places where a pause was cut out. */
function begin(id, height) {
  const canvas = byId(id);
  const width = view.left + view.width + RIGHT_MARGIN;
  const scale = window.devicePixelRatio;
  Object.assign(canvas, { width: width * scale, height: height * scale });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  Object.assign(pen, { font: "11px system-ui, sans-serif", textBaseline: "middle" });
  pen.fillStyle = theme("line");
  if (id !== "axis") pen.fillRect(0, height - 1, width, 1);
  for (const time of ticks().times) pen.fillRect(Math.round(xOf(time)), 0, 1, height);
  pen.fillStyle = theme("text");
  for (const time of view.model.cuts.filter((cut) => cut > view.from))
    for (let y = 0; y < height; y += 8) pen.fillRect(Math.round(xOf(time)), y, 1, 4);
  return pen;
}

function caption(pen, lines) {
  pen.fillStyle = theme("text");
  lines.forEach((line, i) => {
    pen.fillText(line, 8, 14 + 15 * i);
    pen.fillStyle = theme("faint");
  });
}

/** Each column of pixels shows the mean number of steps in its stretch of time. */
function drawRunning() {
  const height = 110;
  const pen = begin("running", height);
  const kinds = new Map([...COLOURS.keys()].map((kind) => [kind, new Float32Array(view.width)]));
  const totals = new Float32Array(view.width);
  for (const { kind, from, to } of view.model.steps.flatMap((step) => step.parts)) {
    if (!kinds.has(kind)) kinds.set(kind, new Float32Array(view.width));
    const [start, end] = [Math.max(xOf(from) - view.left, 0), xOf(to) - view.left];
    for (let x = Math.floor(start); x < Math.min(end, view.width); x++) {
      const share = Math.min(end, x + 1) - Math.max(start, x);
      kinds.get(kind)[x] += share;
      totals[x] += share;
    }
  }
  const top = Math.max(Math.ceil(most(totals, (total) => total) - 0.1), 1);
  const unit = (height - 8) / top;
  totals.fill(0);
  for (const [kind, columns] of kinds) {
    pen.fillStyle = colourOf(kind);
    columns.forEach((count, x) => {
      totals[x] += count;
      if (count) pen.fillRect(view.left + x, height - 1 - totals[x] * unit, 1, count * unit);
    });
  }
  caption(pen, ["Steps under way", `up to ${top}`]);
}

/** Each column of pixels shows the highest level in its stretch of time. */
function drawMemory() {
  const height = 70;
  const pen = begin("memory", height);
  const levels = view.model.memory;
  const columns = new Float64Array(view.width);
  for (let x = 0, next = 0; x < view.width; x++) {
    while (next < levels.length && levels[next].time <= timeAt(view.left + x)) next++;
    columns[x] = levels[next - 1]?.bytes ?? 0;
    for (; next < levels.length && levels[next].time < timeAt(view.left + x + 1); next++)
      columns[x] = Math.max(columns[x], levels[next].bytes);
  }
  const top = most(columns, (bytes) => bytes);
  pen.fillStyle = "#7a6fbe";
  columns.forEach((bytes, x) => {
    if (bytes) pen.fillRect(view.left + x, height - 1, 1, (-bytes / top) * (height - 8));
  });
  caption(pen, ["Memory", `up to ${size(top)}`, "(sum of peaks)"]);
}

function drawAxis() {
  const pen = begin("axis", 20);
  const { times, step } = ticks();
  pen.fillStyle = theme("faint");
  for (const time of times) {
    const exact = `${time.toFixed(Math.max(Math.ceil(-Math.log10(step)), 0))} s`;
    const label = step < 1 || time < 60 ? exact : duration(time).replace(/ 0 \w+$/, "");
    if (xOf(time) + pen.measureText(label).width < view.left + view.width)
      pen.fillText(label, xOf(time) + 4, 10);
  }
}

/** Draws a bar that is at least `least` pixels wide, and returns its visible place. */
function bar(pen, { from, to }, y, height, least) {
  const x = Math.max(xOf(from), view.left);
  const width = Math.max(Math.min(xOf(to), view.left + view.width) - x - 0.5, least);
  if (to < view.from || from > view.to) return { x, width: 0 };
  pen.fillRect(x, y, width, height);
  return { x, width };
}

/** Shortens a name from its start, where a path tells least. */
function fitted(pen, text, width) {
  let kept = text.slice(-Math.ceil(width / 4));
  while (kept && pen.measureText(kept).width > width - 10) kept = kept.slice(1);
  return kept === text ? text : `…${kept}`;
}

const laneHeight = (compile, row) => (row.height - 6) / Math.max(compile.lanes.length, 1);

/** A compile is its steps, above a line in the colour of its outcome. */
function drawCompile(pen, compile, row, y) {
  const height = laneHeight(compile, row);
  if (compile === view.chosen) {
    pen.fillStyle = "#3b82f644";
    bar(pen, compile, y, row.height, 8);
  }
  pen.fillStyle = outcomeOf(compile).colour;
  if (compile.steps.length) bar(pen, compile, y + row.height - 4, 2, 2);
  else bar(pen, compile, y + 2, row.height - 4, 3);
  compile.lanes.forEach((lane, i) => {
    for (const step of lane) {
      let place;
      for (const part of step.parts) {
        pen.fillStyle = colourOf(part.kind);
        place = bar(pen, part, y + 2 + i * height, height - (height > 3), step.reused ? 2 : 0.5);
      }
      pen.fillStyle = ["cicc", "fatbinary"].includes(step.parts.at(-1).kind) ? "#fff" : "#000";
      if (height < 12 || place.width < 30) continue;
      const fits = (text) => pen.measureText(text).width < place.width - 6;
      const label = [stepName(step), step.name].find(fits);
      if (label) pen.fillText(label, place.x + 3, y + 2 + (i + 0.5) * height);
    }
  });
}

function drawRows() {
  const { scrollTop, clientHeight } = byId("scroller");
  const pen = begin("rows", clientHeight);
  const ink = theme("text");
  for (const row of view.rows) {
    const y = row.top - scrollTop;
    if (y + row.height < 0 || y > clientHeight) continue;
    for (const compile of row.compiles)
      if (compile.to >= view.from && compile.from <= view.to) drawCompile(pen, compile, row, y);
    pen.fillStyle = ink;
    if (row.name) pen.fillText(fitted(pen, row.name, view.left - 12), 8, y + row.height / 2);
  }
}

function draw() {
  const room = byId("scroller").clientWidth;
  view.left = byId("packed").checked ? 110 : Math.max(Math.round(Math.min(room / 4, 280)), 110);
  view.width = Math.max(room - view.left - RIGHT_MARGIN, 10);
  byId("unzoom").disabled = view.from === 0 && view.to === view.model.end;
  for (const each of [drawRunning, drawMemory, drawAxis, drawRows]) each();
}

function zoom(from, to) {
  Object.assign(view, { from: Math.max(from, 0), to: Math.min(to, view.model.end) });
  draw();
}

function layOutRows() {
  const { compiles } = view.model;
  const packed = byId("packed").checked;
  const groups = packed ? intoLanes(compiles) : compiles.map((compile) => [compile]);
  const lane = groups.length > 12 ? 5 : 13;
  let top = 0;
  view.rows = groups.map((group) => {
    const height = 6 + Math.max(most(group, (compile) => compile.lanes.length) * lane, 13);
    top += height;
    return { compiles: group, name: packed ? "" : group[0].name, top: top - height, height };
  });
  byId("height").style.height = `${top + 2}px`;
  byId("rows").style.height = "0";
  draw();
}

const pointerX = (event) => event.clientX - byId("rows").getBoundingClientRect().left;

/** Returns the compile and the step under the pointer, as far as there are any. */
function pointedAt(event) {
  const x = pointerX(event);
  const y = event.offsetY + byId("scroller").scrollTop;
  const row = view.rows.find((each) => y >= each.top && y < each.top + each.height);
  const under = (items) =>
    items?.find((item) => x >= xOf(item.from) && x <= xOf(item.to)) ??
    items?.find((item) => x >= xOf(item.from) - 2 && x <= xOf(item.to) + 3);
  const compile = row?.name ? row.compiles[0] : under(row?.compiles);
  if (!compile) return {};
  const lane = compile.lanes[Math.floor((y - row.top - 2) / laneHeight(compile, row))];
  return { compile, step: x > view.left ? under(lane) : undefined };
}

function describeStep(step) {
  if (step.reused) return `${stepName(step)} was reused, saving ${duration(step.seconds_saved)}`;
  const facts = [
    `${duration(step.to - step.runs)}${step.on_cluster ? " on the cluster" : ""}`,
    step.peak_memory && size(step.peak_memory),
    step.waited_for_core && `waited ${duration(step.waited_for_core)} for a core`,
    step.waited_for_memory && `waited ${duration(step.waited_for_memory)} for memory`,
  ];
  return `${stepName(step)}: ${facts.filter(Boolean).join(", ")}`;
}

function describePointer(event) {
  if (event.target.id === "rows") {
    const { compile, step } = pointedAt(event);
    if (!compile) return [];
    const outcome = `${outcomeOf(compile).label}, ${duration(compile.seconds)}`;
    return [compile.name, step && describeStep(step), outcome, why(compile)];
  }
  const time = timeAt(pointerX(event));
  if (time < view.from || time > view.to) return [];
  const under = view.model.steps.filter((step) => step.from <= time && time < step.to);
  const running = under.filter((step) => step.runs <= time);
  const bytes = sum(running, (step) => (step.isLocal ? step.peak_memory : 0));
  const waiting = `${under.length - running.length} waiting`;
  return [duration(time), `${plural(running.length, "step")} running, ${waiting}, ${size(bytes)}`];
}

function showTip(event) {
  const tip = byId("tip");
  const lines = describePointer(event).filter(Boolean);
  tip.replaceChildren(...lines.map((line) => element("div", {}, line)));
  tip.hidden = !lines.length;
  const fit = (at, length, room) => (at + 14 + length < room ? at + 14 : at - 14 - length);
  tip.style.left = `${Math.max(fit(event.clientX, tip.offsetWidth, window.innerWidth - 16), 0)}px`;
  tip.style.top = `${Math.max(fit(event.clientY, tip.offsetHeight, window.innerHeight), 0)}px`;
}

/** `onChoice` gets each compile that is clicked. */
export function wireCharts(onChoice) {
  const selection = byId("selection");
  let start = null;
  for (const canvas of document.querySelectorAll("canvas")) {
    canvas.onpointerdown = (event) => {
      start = pointerX(event);
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      const x = pointerX(event);
      selection.hidden = start === null || Math.abs(x - start) < 5;
      selection.style.left = `${Math.min(start, x)}px`;
      selection.style.width = `${Math.abs(x - start)}px`;
      showTip(event);
    };
    canvas.onpointerup = (event) => {
      const [from, to] = [start, pointerX(event)].map(timeAt).sort((a, b) => a - b);
      const clicked = selection.hidden && canvas.id === "rows" && pointedAt(event).compile;
      const span = Math.min(to, view.to) - Math.max(from, view.from);
      if (!selection.hidden && span > 1e-3) zoom(from, to);
      if (clicked) onChoice(clicked);
      [start, selection.hidden] = [null, true];
    };
    canvas.onpointercancel = () => ([start, selection.hidden] = [null, true]);
    canvas.onpointerleave = () => (byId("tip").hidden = true);
  }
  byId("unzoom").onclick = () => zoom(0, view.model.end);
  byId("packed").onchange = layOutRows;
  byId("scroller").onscroll = drawRows;
  window.onresize = draw;
  window.matchMedia("(prefers-color-scheme: dark)").onchange = draw;
}

/** Marks a compile. With `reveal`, it also zooms and scrolls to it. */
export function markCompile(compile, reveal) {
  view.chosen = compile;
  if (!reveal) return drawRows();
  byId("scroller").scrollTop = view.rows.find((row) => row.compiles.includes(compile)).top - 100;
  const margin = Math.max(compile.seconds / 2, 0.05);
  zoom(compile.from - margin, compile.to + margin);
  byId("legend").scrollIntoView();
}

export function showCharts(model) {
  Object.assign(view, { model, from: 0, to: model.end, chosen: null });
  const used = new Set(model.steps.flatMap((step) => step.parts.map((part) => part.kind)));
  const kinds = [...new Set([...COLOURS.keys(), ...used])].filter((kind) => used.has(kind));
  const items = kinds.map((kind) => element("span", {}, swatch(colourOf(kind)), kind));
  if (model.cuts.length) items.push(element("span", {}, "┆ a pause was cut out"));
  byId("legend").replaceChildren(...items);
  byId("packed").checked = model.compiles.length > 60;
  layOutRows();
}
