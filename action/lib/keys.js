// Translating between a workflow's keys and the program's.
"use strict";

const cudaenv = require("./program");
const runner = require("./runner");

const PLACEHOLDER = /\{(os|arch|cuda|cc|gpu|(env|git|hash):[^}]+)\}/;
/** Unicode has a visible symbol for each control character, starting here. */
const CONTROL_SYMBOLS = 0x2400;

/** As with actions/cache, Windows has entries of its own unless the workflow shares them. */
function namespace() {
  return runner.WINDOWS && !runner.flag("enableCrossOsArchive") ? "windows-only/" : "";
}

/**
 * actions/cache takes keys with control characters, such as a line break, and the program does not.
 * @param {string} text
 */
function withoutControls(text) {
  return text.replace(/[^ -\uffff]/g, (c) =>
    String.fromCharCode(c.charCodeAt(0) + CONTROL_SYMBOLS),
  );
}

/** @param {string} text */
function withControls(text) {
  return text.replace(/[\u2400-\u241f]/g, (c) =>
    String.fromCharCode(c.charCodeAt(0) - CONTROL_SYMBOLS),
  );
}

/**
 * Returns the step's key and its restore keys, with their placeholders expanded. Braces are special
 * only in a step that uses a placeholder, so that any key of actions/cache means what it says.
 * @param {string} program
 */
function ofStep(program) {
  const typed = [runner.required("key"), ...runner.lines("restore-keys")];
  if (!typed.some((text) => PLACEHOLDER.test(text))) return typed;
  return typed.map((text) =>
    withControls(cudaenv.run(program, ["cache", "key", `--key=${withoutControls(text)}`]).key),
  );
}

/**
 * Returns the template that stands for exactly this key on the program's command line.
 * @param {string} key
 */
function toProgram(key) {
  return namespace() + withoutControls(key).replace(/[{}]/g, "$&$&");
}

/**
 * Returns the workflow's spelling of a key that the program reported.
 * @param {string} key
 */
function fromProgram(key) {
  return withControls(key.slice(namespace().length));
}

module.exports = { ofStep, toProgram, fromProgram };
