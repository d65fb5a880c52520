// The job summary, which the runner shows on the run's page.
"use strict";

const fs = require("node:fs");
const runner = require("./runner");

const MISSES_SHOWN = 10;

/**
 * Escapes text, so that a key or a message cannot become Markdown or HTML.
 * @param {string} text
 */
function escape(text) {
  return text.replace(/[\\`*_~[\]<>&|$\r\n]/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** @param {number} bytes */
function size(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), units.length - 1);
  return `${(bytes / 1000 ** power).toFixed(power ? 1 : 0)} ${units[power]}`;
}

/**
 * Returns text such as "1 file" or "2 files".
 * @param {number} count
 * @param {string} noun
 */
function plural(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * Returns the time since `start`, which is a reading of performance.now().
 * @param {number} start
 */
function since(start) {
  return `${((performance.now() - start) / 1000).toFixed(1)} s`;
}

/** @param {string[]} cells */
function line(cells) {
  return `| ${cells.map(escape).join(" | ")} |\n`;
}

/** @param {string} text */
function add(text) {
  const file = process.env.GITHUB_STEP_SUMMARY;
  if (file && runner.flag("job-summary")) fs.appendFileSync(file, text);
}

/**
 * Adds a table of two columns, leaving out the rows that have no value.
 * @param {[string, string]} heading
 * @param {Record<string, string | false | null | undefined>} rows
 */
function table(heading, rows) {
  const body = Object.entries(rows).map(([name, value]) => (value ? line([name, value]) : ""));
  add(`${line(heading)}|---|---|\n${body.join("")}\n`);
}

/**
 * Lists the compiles that took longest of those that the cache could not spare, with the reasons.
 * @param {Record<string, any>[]} files They are those of `cache stats --files`.
 * @param {number} started Earlier compiles are another job's. It is in ms since 1970.
 */
function costliestMisses(files, started) {
  const misses = files
    .filter((file) => file.started_ms >= started)
    .filter((file) => ["miss", "steps", "device_ir"].includes(file.outcome))
    .sort((a, b) => b.seconds - a.seconds);
  if (!misses.length) return;
  const workspace = `${process.env.GITHUB_WORKSPACE}/`;
  const rows = misses.slice(0, MISSES_SHOWN).map(({ source, seconds, reason, reuse }) => {
    const name = source.startsWith(workspace) ? source.slice(workspace.length) : source;
    return line([name, `${seconds.toFixed(1)} s`, reuse ? `${reason}; ${reuse}` : reason]);
  });
  const rest = misses.slice(MISSES_SHOWN);
  const seconds = rest.reduce((total, file) => total + file.seconds, 0);
  if (rest.length) rows.push(line([`${rest.length} more`, `${seconds.toFixed(1)} s`, ""]));
  add(`${line(["Costliest misses", "Took", "Why"])}|---|--:|---|\n${rows.join("")}\n`);
}

module.exports = { size, plural, since, table, costliestMisses };
