// Finds the harness's binary, which comes in a package of its own for each platform.

import { createRequire } from "node:module";

export const PLATFORM_PACKAGE = `mcpl-conform-${process.platform}-${process.arch}`;

/** @returns {string | undefined} Its path, if that package is installed. */
export function packagedBinary() {
  try {
    return createRequire(import.meta.url).resolve(`${PLATFORM_PACKAGE}/mcpl-conform`);
  } catch {
    return undefined;
  }
}
