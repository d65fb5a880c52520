// The job summary, which the runner shows on the run's page.
"use strict";

const fs = require("node:fs");
const runner = require("./runner");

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

/**
 * Adds a table of two columns, leaving out the rows that have no value.
 * @param {[string, string]} heading
 * @param {Record<string, string | false | null | undefined>} rows
 */
function table(heading, rows) {
  const file = process.env.GITHUB_STEP_SUMMARY;
  if (!file || !runner.flag("job-summary")) return;
  const line = (/** @type {string[]} */ cells) => `| ${cells.map(escape).join(" | ")} |\n`;
  const body = Object.entries(rows).map(([name, value]) => (value ? line([name, value]) : ""));
  fs.appendFileSync(file, `${line(heading)}|---|---|\n${body.join("")}\n`);
}

module.exports = { size, plural, since, table };
