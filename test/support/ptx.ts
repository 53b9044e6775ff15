import { compileSource } from "../../kernel/compiler/index.ts";

/** The PTX of a text whose local headers are in the working folder. */
export function compilePtx(text, options = [], capability = 90) {
  return compileSource({ text, options, headers: {}, folder: process.cwd() }, { capability }).ptx;
}
