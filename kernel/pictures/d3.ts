import { createRequire } from "node:module";
import { once } from "../support/once.ts";
import { built } from "../support/paths.ts";
import type * as Parts from "./d3-parts.ts";

/** Loaded by the first picture that needs it, so that it adds nothing to start-up. */
export const d3: () => typeof Parts = once(() =>
  createRequire(import.meta.url)(built("kernel/pictures/d3-parts.cjs")),
);
