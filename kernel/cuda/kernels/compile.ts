import { asksForUsage, type Compilation, expectCompilation } from "../../compiler/index.ts";
import { compileCode, session } from "../../runtime/index.ts";
import { plural } from "../../support/format.ts";
import { checkOptions, show } from "../../support/validate.ts";
import { usageNotice } from "./listing.ts";
import { Module } from "./module.ts";

export interface CompileOptions {
  /** NVRTC's options, such as `["-DTILE=16", "--use_fast_math"]`. */
  options?: readonly string[];
  /** Header texts, by the name that `#include` gives. */
  headers?: Readonly<Record<string, string>>;
}

const MOST_NAMES = 8;

/** Native code would read a text only up to its first zero. */
function requireText(value: unknown, name: string): string {
  if (typeof value !== "string") throw new TypeError(`${name} must be a string, but is ${show(value)}`);
  if (value.includes("\0"))
    throw new TypeError(`${name} has a zero byte. Is it a binary file, or UTF-16 read as UTF-8?`);
  return value;
}

function setAsideNotice({ setAside, kernels, templates }: Compilation): string {
  const more = setAside.length > MOST_NAMES ? ` and ${plural(setAside.length - MOST_NAMES, "other")}` : "";
  const nothingLeft = kernels.length + templates.length === 0 ? " There is no __global__ function." : "";
  return `Host code set aside: ${setAside.slice(0, MOST_NAMES).join(", ")}${more}.${nothingLeft}`;
}

/**
 * Compiles CUDA C++. Host code in it, such as `main`, is set aside, and local headers come from the working
 * folder. Throws a `CompileError`.
 */
export function compile(source: string, settings?: CompileOptions): Module {
  const { options = [], headers = {} } = checkOptions(settings, "compile", ["options", "headers"]);
  if (!Array.isArray(options))
    throw new TypeError(`options must be a list, such as ["-DN=4"], but is ${show(options)}`);
  if (typeof headers !== "object" || headers === null || Symbol.iterator in headers) {
    throw new TypeError(`headers must be an object, such as { "util.cuh": text }, but is ${show(headers)}`);
  }
  const given = Object.entries(headers).map(([name, text]) => [
    name,
    requireText(text, `headers[${show(name)}]`),
  ]);
  const whole = {
    text: requireText(source, "source"),
    options: Array.from(options, (option, index) => requireText(option, `options[${index}]`)),
    headers: Object.fromEntries([...session.settings.headers, ...given]),
    folder: process.cwd(),
  };
  if (!session.ledger) expectCompilation(whole);
  const code = compileCode(session.device(), { source: whole });
  for (const warning of code.compilation.warnings) session.hooks.notice(`Warning: ${warning}`);
  if (code.compilation.setAside.length > 0) session.hooks.notice(setAsideNotice(code.compilation));
  const module = new Module(code);
  if (asksForUsage(whole))
    session.hooks.notice(usageNotice(code, (symbol) => module.kernel(symbol).attributes.sharedBytes));
  return module;
}
