// Downloads one file: node download.js URL FILE
// On failure it prints the reason and exits with 1. It is a program of its own because node takes
// NODE_USE_ENV_PROXY, which makes fetch honour https_proxy, only when it starts.
"use strict";

const fs = require("node:fs");
const timers = require("node:timers/promises");

/** @typedef {Error & {code?: unknown, cause?: {code?: string}}} Failure */

const TRIES = 3;
const TIME_LIMIT_MS = 120_000;

/**
 * Returns nothing on success, or else the reason and whether another try could help.
 * @param {string} url
 * @param {string} file
 */
async function attempt(url, file) {
  try {
    if (url.startsWith("file:")) {
      fs.copyFileSync(new URL(url), file);
      return undefined;
    }
    const response = await fetch(url, { signal: AbortSignal.timeout(TIME_LIMIT_MS) });
    if (!response.ok)
      return { reason: `HTTP ${response.status}`, transient: response.status >= 500 };
    fs.writeFileSync(file, Buffer.from(await response.arrayBuffer()));
    return undefined;
  } catch (error) {
    // The message could quote an address that holds a password, so only the code is shown.
    const { cause, code, name } = /** @type {Failure} */ (error);
    const reason = cause?.code ?? (typeof code === "string" ? code : name);
    return { reason, transient: ["ECONNRESET", "UND_ERR_SOCKET"].includes(reason) };
  }
}

async function main() {
  const [url, file] = process.argv.slice(2);
  let failure = await attempt(url, file);
  for (let tries = 1; failure?.transient && tries < TRIES; tries++) {
    await timers.setTimeout(1000 * tries);
    failure = await attempt(url, file);
  }
  if (failure) console.log(failure.reason);
  process.exit(failure ? 1 : 0);
}

main();
