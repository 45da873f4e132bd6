// Shows the checks as tests of `node:test`, one for each suite. They share one run of the harness.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { describe, it } from "node:test";
import { fileURLToPath } from "node:url";

import { packagedBinary } from "./binary.mjs";

/**
 * @typedef {object} Options
 * @property {string | URL} [adapter] A script for this Node to run. Without one, `args` or mcpl-conform.toml names the host.
 * @property {string[]} [args] More of the command line, such as `["--profile", "strict"]` or a filter.
 */

/** @typedef {{outcome: "pass" | "fail" | "skip", message: string, warnings: string[]}} Result */

/** @param {string} word */
const quoted = (word) => `'${word.replaceAll("'", String.raw`'\''`)}'`;

/**
 * A failure whose stack would only hide the finding.
 * @param {string} message
 */
const failure = (message) => Object.assign(new Error(message), { stack: message });

/** @type {(binary: string, args: string[]) => Promise<Record<string, Result>>} */
async function results(binary, args) {
  const child = spawn(binary, ["--test-results=", ...args], { stdio: ["ignore", "pipe", "pipe"] });
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  if (!stdout) throw failure(`mcpl-conform ended with no report\n${stderr}`);
  return JSON.parse(stdout);
}

/**
 * Declares a test for each suite of checks. One that leaks fails with its findings.
 *
 *     conformanceTests({ adapter: new URL("adapter.mjs", import.meta.url) });
 *
 * @param {Options} [options]
 * @returns {void}
 */
export function conformanceTests({ adapter, args = [] } = {}) {
  const binary = packagedBinary() ?? "mcpl-conform";
  const script = adapter instanceof URL ? fileURLToPath(adapter) : adapter;
  const all = [...(script ? ["--host", [process.execPath, script].map(quoted).join(" ")] : []), ...args];
  const names = spawnSync(binary, ["--test-names", ...all], { encoding: "utf8" });
  if (names.status !== 0) throw failure(`can't list the checks: ${names.error?.message ?? names.stderr}`);

  /** @type {ReturnType<typeof results> | undefined} */
  let run;
  describe("mcpl-conform", () => {
    for (const name of JSON.parse(names.stdout)) {
      it(name, async (test) => {
        const { outcome, message, warnings } = (await (run ??= results(binary, all)))[name];
        warnings.forEach((warning) => test.diagnostic(`warning: ${warning}`));
        if (outcome === "skip") test.skip(message);
        else if (outcome !== "pass") throw failure(message);
      });
    }
  });
}
