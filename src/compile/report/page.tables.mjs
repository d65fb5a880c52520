// The totals and the tables, and the start of the page.
/* global document, Option */
import { markCompile, showCharts, wireCharts } from "./page.charts.mjs";
import { OUTCOMES, byId, colourOf, duration, element, modelOf, most } from "./page.model.mjs";
import { outcomeOf, plural, size, splitIntoBuilds, stepName } from "./page.model.mjs";
import { sum, swatch, why } from "./page.model.mjs";

// A column has a title, what gives a row's value, and what shows that value.
const textColumn = (title, value) => ({ title, value, show: (text) => [text] });
const numberColumn = (title, value, format = String) => ({
  title,
  value,
  show: (number) => [number ? format(number) : "–"],
  className: "number",
});
const labelColumn = (title, value, colour) => ({
  title,
  value,
  show: (text, row) => [swatch(colour(row)), text],
  className: "label",
});

/** Shows the first `limit` rows by the column `sortBy`. A click on a title sorts by that column. */
function fillTable(table, options) {
  const { columns, rows, sortBy, limit = Infinity, onClick } = options;
  const { value, className } = columns[sortBy];
  const descending = options.descending ?? className === "number";
  const again = (changes) => () => fillTable(table, { ...options, ...changes });
  const titles = columns.map((column, i) => {
    const onclick = again({ sortBy: i, descending: i === sortBy ? !descending : undefined });
    const title = element("th", { className: column.className ?? "", onclick }, column.title);
    if (i === sortBy) title.setAttribute("aria-sort", descending ? "descending" : "ascending");
    return title;
  });
  const order = (a, b) => (value(a) > value(b)) - (value(a) < value(b));
  const sorted = [...rows].sort((a, b) => (descending ? order(b, a) : order(a, b)));
  table.replaceChildren(element("tr", {}, ...titles));
  for (const row of sorted.slice(0, limit)) {
    const cells = columns.map((column) =>
      element("td", { className: column.className ?? "" }, ...column.show(column.value(row), row)),
    );
    const link = onClick ? { className: "link", onclick: () => onClick(row) } : {};
    table.append(element("tr", link, ...cells));
  }
  if (rows.length <= limit) return;
  const more = element("button", { onclick: again({ limit: Infinity }) });
  more.append(`Show all ${rows.length}`);
  table.append(element("tr", {}, element("td", { colSpan: columns.length }, more)));
}

function grouped(items, nameOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(nameOf(item))) groups.set(nameOf(item), { name: nameOf(item), items: [] });
    groups.get(nameOf(item)).items.push(item);
  }
  return [...groups.values()];
}

const runTime = (step) => (step.reused ? 0 : step.to - step.runs);
const total = (of) => (group) => sum(group.items, of);

/** The columns on waits and on the cluster are there only where some step needs them. */
function stepColumns(steps) {
  const optional = [
    ["Waited for a core", (step) => step.waited_for_core, duration],
    ["Waited for memory", (step) => step.waited_for_memory, duration],
    ["On the cluster", (step) => Number(step.on_cluster), String],
  ].filter(([, of]) => steps.some(of));
  return [
    numberColumn("Time", total(runTime), duration),
    numberColumn(
      "CPU time",
      total((step) => step.cpu_seconds),
      duration,
    ),
    numberColumn("Peak memory", (group) => most(group.items, (step) => step.peak_memory), size),
    ...optional.map(([title, of, format]) => numberColumn(title, total(of), format)),
    numberColumn(
      "Saved by reuse",
      total((step) => step.seconds_saved),
      duration,
    ),
  ];
}

function choose(compile, reveal) {
  const chosen = byId("chosen");
  chosen.hidden = false;
  chosen.querySelector("h3").textContent = [compile.source, compile.output]
    .filter(Boolean)
    .join(" → ");
  const { label, colour } = outcomeOf(compile);
  const text = [label, why(compile)].filter(Boolean).join(": ");
  chosen.querySelector("p").replaceChildren(swatch(colour), text);
  const kindOf = ({ items }) => colourOf(items[0].parts.at(-1).kind);
  const columns = [
    labelColumn("Step", ({ items }) => stepName(items[0]), kindOf),
    numberColumn("Start", ({ items }) => items[0].start, duration),
    ...stepColumns(compile.steps),
  ];
  const rows = compile.steps.map((step) => ({ items: [step] }));
  fillTable(chosen.querySelector("table"), { columns, rows, sortBy: 1, descending: false });
  chosen.querySelector("table").hidden = !rows.length;
  markCompile(compile, reveal);
}

function showTotals({ compiles, steps, end, memory, folder }) {
  const totals = [
    [duration(end), "from start to end"],
    [duration(sum(steps, (step) => step.cpu_seconds)), "CPU time of the steps"],
    [duration(sum(compiles, (compile) => compile.seconds_saved)), "saved by the cache"],
    [size(most(compiles, (compile) => compile.peak_memory)), "in the largest step"],
    [size(most(memory, (level) => level.bytes)), "at most in all steps at once"],
  ];
  const tile = ([figure, words]) =>
    element("div", {}, element("b", {}, figure), element("span", {}, words));
  byId("totals").replaceChildren(...totals.map(tile));
  const about = byId("about");
  about.replaceChildren(`${plural(compiles.length, "call")} of nvcc${folder && ` in ${folder}`}:`);
  for (const [name, { label, colour }] of Object.entries(OUTCOMES)) {
    const count = compiles.filter((compile) => compile.outcome === name).length;
    if (count) about.append(" \u2003", swatch(colour), `${count} × ${label}`);
  }
}

function showTools({ steps }) {
  const columns = [
    labelColumn(
      "Tool",
      (group) => group.name,
      (group) => colourOf(group.name),
    ),
    numberColumn(
      "Ran",
      total((step) => Number(!step.reused)),
    ),
    numberColumn(
      "Reused",
      total((step) => Number(step.reused)),
    ),
    ...stepColumns(steps),
  ];
  fillTable(byId("tools"), { columns, rows: grouped(steps, (step) => step.name), sortBy: 3 });
}

function showCauses({ compiles }) {
  const rows = grouped(compiles, (compile) => compile.reason).filter((group) => group.name);
  const columns = [
    textColumn("Reason", (group) => group.name),
    numberColumn("Compiles", (group) => group.items.length),
    numberColumn(
      "Took",
      total((compile) => compile.seconds),
      duration,
    ),
  ];
  const onClick = (group) => {
    byId("filter").value = group.name;
    byId("filter").oninput();
    byId("filter").scrollIntoView();
  };
  byId("causes").hidden = !rows.length;
  fillTable(document.querySelector("#causes table"), {
    columns,
    rows,
    sortBy: 2,
    limit: 10,
    onClick,
  });
}

function showFiles({ compiles }) {
  const wanted = byId("filter").value.toLowerCase();
  const rows = compiles.filter((compile) =>
    `${compile.name}\n${outcomeOf(compile).label}\n${why(compile)}`.toLowerCase().includes(wanted),
  );
  const columns = [
    textColumn("File", (compile) => compile.name),
    labelColumn(
      "Outcome",
      (compile) => outcomeOf(compile).label,
      (compile) => outcomeOf(compile).colour,
    ),
    numberColumn(
      "Took",
      (each) => (each.outcome === "passed_through" ? 0 : each.seconds),
      duration,
    ),
    numberColumn("Saved", (compile) => compile.seconds_saved, duration),
    numberColumn("Peak memory", (compile) => compile.peak_memory, size),
    textColumn("Why", why),
  ];
  const onClick = (compile) => choose(compile, true);
  fillTable(byId("files"), { columns, rows, sortBy: 2, limit: 50, onClick });
}

function start() {
  const builds = splitIntoBuilds(JSON.parse(byId("log").textContent));
  const picker = byId("build");
  picker.hidden = builds.length < 2;
  byId("empty").hidden = builds.length > 0;
  document.querySelector("main").hidden = !builds.length;
  if (!builds.length) return;
  picker.add(new Option(`All ${builds.length} builds`));
  for (const build of builds) {
    const time = new Date(build[0].started * 1000).toLocaleString();
    picker.add(new Option(`${time}, ${plural(build.length, "call")}`));
  }
  wireCharts((compile) => choose(compile, false));
  picker.onchange = () => {
    const model = modelOf(picker.selectedIndex ? [builds[picker.selectedIndex - 1]] : builds);
    byId("chosen").hidden = true;
    byId("filter").oninput = () => showFiles(model);
    for (const show of [showTotals, showTools, showCauses, showFiles, showCharts]) show(model);
  };
  picker.onchange();
}

start();
