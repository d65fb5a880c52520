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

function typedKeys() {
  return [runner.required("key"), ...runner.lines("restore-keys")];
}

/** Braces are special only in a step that uses a placeholder, as actions/cache has none. */
function usesPlaceholders() {
  return typedKeys().some((text) => PLACEHOLDER.test(text));
}

/**
 * @param {string} program
 * @param {string} template
 */
function expansion(program, template) {
  const words = ["cache", "key", `--key=${withoutControls(template)}`];
  return cudaenv.attempt(program, [...words, ...cudaenv.options(["path"], [])]);
}

/**
 * Returns the step's key and its restore keys, with their placeholders expanded.
 * @param {string} program
 */
function ofStep(program) {
  if (!usesPlaceholders()) return typedKeys();
  return typedKeys().map((text) => withControls(cudaenv.check(expansion(program, text)).key));
}

/**
 * Returns the template for the step's own key. It keeps its placeholders, so that the program knows
 * the files and the toolkit behind them.
 * @param {string} key
 */
function templateOf(key) {
  return usesPlaceholders() ? namespace() + withoutControls(typedKeys()[0]) : toProgram(key);
}

/**
 * The same for a key that was expanded earlier. As with actions/cache, a job may have changed a
 * hashed file since then, and still saves under that key.
 * @param {string} program
 * @param {string} key
 */
function templateOfEarlier(program, key) {
  const same =
    usesPlaceholders() && expansion(program, typedKeys()[0]).key === withoutControls(key);
  return same ? templateOf(key) : toProgram(key);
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

module.exports = { ofStep, templateOf, templateOfEarlier, toProgram, fromProgram };
