// A `%%cuda` cell's structs and constants, as names that TypeScript cells can read.
//
// They are properties of the prototype of `globalThis`. So a variable of the same name hides one, whether it is
// declared before or after, and nothing that lists or saves the notebook's variables sees them.
import { type CppName, type Source, structsAndConstants } from "../../../compiler/index.ts";
import { constantsIn, dtypeIn } from "../../../cuda/index.ts";
import { session } from "../../../runtime/index.ts";
import { once } from "../../../support/once.ts";
import { send } from "../../process/pipes.ts";
import { isKeyword } from "./names.ts";

const INHERITED: object = Object.getPrototypeOf(globalThis);
/** Packages look for these to tell where they run. */
const PROBED =
  /^(window|self|document|location|navigator|define|exports|module|importScripts|Deno|Bun|__\w*)$/;
/** A generated source can have thousands. */
const MOST_NAMES = 200;

const exported = new Set<string>();

/** Code such as `globalThis.N ??= 8` gives a name a value unless it has one, and was not written with a macro in mind. */
function givesDefault(code: string, name: string): boolean {
  const patterns = [
    String.raw`\btypeof\s+(globalThis\.)?${name}\s*[!=]==?\s*["']undefined`,
    String.raw`\bglobalThis\.${name}\s*(\?\?|\|\||[!=]==?\s*(undefined|null))`,
    String.raw`!globalThis\.${name}\b`,
    String.raw`\bvar\s+(\w+(\s*=\s*[\w.]+)?,\s*)*${name}\b`,
  ];
  return new RegExp(patterns.join("|")).test(code);
}

function inherit(name: string, value: () => unknown): void {
  let execution: unknown;
  let isHidden = false;
  exported.add(name);
  Object.defineProperty(INHERITED, name, {
    configurable: true,
    get(): unknown {
      if (execution !== session.execution) isHidden = givesDefault(session.execution.source ?? "", name);
      execution = session.execution;
      return isHidden ? undefined : value();
    },
    set(value: unknown): void {
      Object.defineProperty(globalThis, name, {
        value,
        writable: true,
        enumerable: true,
        configurable: true,
      });
    },
  });
}

function typeOf({ kind, type, value }: CppName): string {
  // The members' types are known only once the compiler has been asked.
  if (kind === "type") return "cuda.StructDType<any>";
  return type === "bool" || /^(true|false)$/.test(value?.[0]?.text ?? "") ? "boolean" : "number";
}

/** The texts of the `%%cuda --header` cells that the source includes, and then its own after its `-D` options. */
function textsOf({ text, headers, options }: Source): string[] {
  const included = Array.from(text.matchAll(/#[ \t]*include[ \t]*"([^"\n]+)"/g), ([, name]) => name);
  const macros = Array.from(
    options.join(" ").matchAll(/(?<!\S)-D ?(\w+)=(\S+)/g),
    ([, name, value]) => `#define ${name} ${value}\n`,
  );
  return [
    macros.join(""),
    ...included.filter((name) => Object.hasOwn(headers, name)).map((name) => headers[name]),
    text,
  ];
}

/** Compiles nothing until one of the names is read. False if the source has none. */
export function exportDefinitions(source: Source): boolean {
  const names = structsAndConstants(textsOf(source))
    .filter(
      ({ name }) =>
        /^\w+$/.test(name) &&
        !isKeyword(name) &&
        !PROBED.test(name) &&
        (exported.has(name) || !(name in INHERITED)),
    )
    .slice(-MOST_NAMES);
  const constants = names.filter(({ kind }) => kind !== "type").map(({ name }) => name);
  const together = once(() => {
    try {
      return constantsIn(source, constants);
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
      // One of them is no constant after all, so each is asked for alone.
      return [];
    }
  });
  for (const one of names) {
    const { name, kind, declaration, doc = "" } = one;
    const read = (): unknown =>
      kind === "type"
        ? dtypeIn(source, name)
        : (together()[constants.indexOf(name)] ?? constantsIn(source, [name])[0]);
    inherit(name, once(read));
    if (Object.hasOwn(globalThis, name)) continue;
    send({
      type: "declare",
      declaration: {
        name,
        type: typeOf(one),
        doc: `\`\`\`cpp\n${declaration}\n\`\`\`\n${doc}`.trim(),
        weak: true,
      },
    });
  }
  return names.length > 0;
}
