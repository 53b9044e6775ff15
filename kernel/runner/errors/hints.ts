// What a cell that threw is likely to have meant. It is worked out after the throw, so code that works pays nothing.
import { spellingOfPythonName } from "../../support/python-habits.ts";
import { didYouMean, nearest } from "../../support/spelling.ts";
import { allVariables } from "../cells/variables.ts";
import { loadCuda, loadedNotebook } from "../device/load.ts";
import {
  follow,
  hintOnBest,
  hintOnCalled,
  hintOnMissing,
  hintOnUnknown,
  isApiGetter,
  receiverOf,
} from "./members.ts";
import { framesOf } from "./stack.ts";

/** How much is read before the line that failed, and from it on. */
const REACH = { lines: 200, statementLines: 12, columns: 1_000, paths: 200 };

const NAME = String.raw`[A-Za-z_$][\w$]*`;
const PATH = String.raw`${NAME}(?:\??\.${NAME}|\[\d+\])*`;
const TEXT = /"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/g;
const DECLARED = new RegExp(
  String.raw`\b(?:const|let|var|function|class)\s+(${NAME})|(?<![\w$.])(${NAME})(?=\s*(?:=>|= |\) *\{|: *\w+[,)]|[,)}\]][^=\n]{0,60}(?:=>|\) *\{| = | of )))`,
  "g",
);

/** Of Node's globals, those that notebooks use. The rest, such as `Event` and `eval`, are too near to ordinary names. */
const GLOBALS = `cuda display console performance Math JSON Promise parseInt parseFloat setTimeout undefined Infinity
  Float32Array Float64Array Int32Array Uint32Array Int16Array Uint16Array Int8Array Uint8Array BigInt64Array BigUint64Array`;

const FACTORIES: Record<string, string> = {
  Stream: "createStream()",
  Event: "createEvent()",
  Context: "createContext()",
  Pool: "createPool()",
  Device: "device()",
  Module: "compile(source)",
  Kernel: 'compile(source).kernel("name")',
};

/** The code around a throw, without its strings and comments. */
interface Place {
  before: string;
  /** The line that threw, and those that its open brackets take in. */
  statement: string;
}

function placeOf(error: Error): Place | undefined {
  const frame = framesOf(error).find(({ script }) => script);
  if (!frame?.script) return undefined;
  const first = Math.max(0, frame.line - 1 - REACH.lines);
  const lines = frame.script.source
    .split(/\r\n?|\n/, frame.line + REACH.statementLines)
    .slice(first)
    .map((line) => line.slice(0, REACH.columns))
    .join("\n")
    .replace(TEXT, (text) => text.replace(/./g, " "))
    .split("\n");
  const start = frame.line - 1 - first;
  let end = start;
  for (let depth = 0; end < lines.length && (end === start || depth > 0); end++)
    depth += lines[end].split(/[([]/).length - lines[end].split(/[)\]]/).length;
  return { before: lines.slice(0, start).join("\n"), statement: lines.slice(start, end).join("\n") };
}

function undefinedName([, name]: string[], { before, statement }: Place): string | undefined {
  const use = new RegExp(String.raw`(?<![\w$.])${name.replaceAll("$", "\\$")}(?![\w$])`).exec(statement);
  if (!use) return undefined;
  const [left, after] = [statement.slice(0, use.index), statement.slice(use.index + name.length)];
  const isAssigned = /^\s*=[^=>]/.test(after);
  if (isAssigned && /[\w\]]\((?:.*,)?\s*$/.test(left) && !/\bfor\s*\(/.test(left))
    return `There are no keyword arguments. Options go in an object, as in { ${name}: … }.`;
  const habit = spellingOfPythonName(name, after);
  if (habit) return habit;
  const api = loadedNotebook() && after.startsWith("(") ? loadCuda().cuda : {};
  if (Object.hasOwn(api, name)) return didYouMean([`cuda.${name}`]);
  const declared = Array.from(`${before}\n${statement}`.matchAll(DECLARED), ([, one, other]) => one ?? other);
  const fromCuda = Object.getOwnPropertyNames(Object.getPrototypeOf(globalThis));
  const known = [
    ...allVariables().map((variable) => variable.name),
    ...declared,
    ...fromCuda,
    ...GLOBALS.split(/\s+/),
  ];
  return (
    didYouMean(nearest(name, known)) ??
    (isAssigned ? `Declare a variable before it is set: let ${name} = …` : undefined)
  );
}

function notCallable([, callee]: string[]): string | undefined {
  // V8 shows `k[8, 32]` as `k[(8 , 32)]`.
  const path = new RegExp(String.raw`^(${PATH})(\[\(.*\)\])?$`).exec(callee)?.[1];
  const found = path === undefined ? undefined : follow(path);
  if (path && found && "value" in found) return hintOnCalled(found.value, path);
  if (found && "owner" in found) return hintOnMissing(found.owner, found.object, found.member);
  if (path && isApiGetter(path)) return `That is a property, so it takes no parentheses: ${path}.`;
  const [, object, member] = new RegExp(String.raw`^(.*)\.(${NAME})$`).exec(callee) ?? [];
  return member && hintOnUnknown(object.replaceAll("...", "…"), member);
}

/** A missing member reads as undefined, and fails only where that is used. So the nearest one before is taken. */
function undefinedValue(_: string[], { before, statement }: Place): string | undefined {
  const reads = new RegExp(String.raw`(?<![\w$]|[^.]\.)${PATH}(?![\w$.]|\s*=[^=])`, "g");
  const paths = [...(statement.match(reads) ?? []), ...(before.match(reads) ?? []).reverse()];
  for (const path of [...new Set(paths.filter((one) => one.includes(".")))].slice(0, REACH.paths)) {
    const onBest = hintOnBest(path);
    if (onBest && statement.includes(path) && !statement.includes("??")) return onBest;
    const found = follow(path);
    const hint = found && "owner" in found && hintOnMissing(found.owner, found.object, found.member);
    if (hint) return `\`${found.object}\` has no \`${found.member}\`. ${hint}`;
  }
  return undefined;
}

function notIterable([, path]: string[]): string | undefined {
  const found = follow(path);
  return found && "value" in found && receiverOf(found.value) === "array"
    ? `Loop over a copy on the host: ${path}.toHost().`
    : undefined;
}

function constructed(_: string[], { statement }: Place): string | undefined {
  const name = /\bcuda\.([A-Z]\w+)\(/.exec(statement)?.[1] ?? "";
  return Object.hasOwn(FACTORIES, name) ? `That is cuda.${FACTORIES[name]}.` : undefined;
}

/** By the first line of an error. The first that has something to say is taken. */
const RULES: [looks: RegExp, hint: (match: string[], place: Place) => string | undefined][] = [
  [new RegExp(`^ReferenceError: (${NAME}) is not defined$`), undefinedName],
  [/^TypeError: (.*) is not a (?:function|constructor)/, notCallable],
  [new RegExp(`^TypeError: (${PATH}) is not iterable`), notIterable],
  [/^TypeError: (?:Class constructor|Cannot (?:read|set) properties of undefined)/, constructed],
  [/^(?:Type|Range)Error: .*\b(?:undefined|NaN|not iterable)\b/, undefinedValue],
];

/** A line to add under an error's traceback, if it comes of a misspelling or of another library's habit. */
export function hintOn(thrown: unknown, heading: string): string | undefined {
  try {
    const rules = RULES.filter(([looks]) => looks.test(heading.slice(0, REACH.columns)));
    const place = rules.length > 0 ? placeOf(thrown as Error) : undefined;
    for (const [looks, rule] of place ? rules : []) {
      const hint = rule(looks.exec(heading.slice(0, REACH.columns)) as string[], place as Place);
      if (hint) return hint;
    }
  } catch {
    // The error matters more than its hint.
  }
  return undefined;
}
