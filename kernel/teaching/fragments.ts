// Cuts a cell into the parts that can be run apart, and says what each defines and uses. A file that a cell
// writes or includes counts as a name.
import { basename } from "node:path";
import { structsAndConstants } from "../compiler/index.ts";
import { identifiersBoundBy } from "../language/index.ts";
import { freeIdentifiers, isFunction, isOnGlobalThis } from "./free-names.ts";
import type { Span } from "./solutions.ts";
import { type Node, nameOf, nodesIn, type Statement, type Syntax } from "./syntax.ts";

/** One top-level statement of TypeScript, or the whole of any other cell. */
export interface Fragment extends Span {
  /** With its spacing evened out, so that copies are equal. */
  text: string;
  defines: string[];
  /** The structs and constants of a `%%cuda` cell, which TypeScript sees unless a variable has the name. */
  offers?: string[];
  /** The names that it needs in order to run. */
  usesNow: string[];
  /** The names that its functions need when they are called. */
  usesLater: string[];
  /** A `definition` has no effect but its names. What `data` defines can be changed by other code. */
  kind: "definition" | "data" | "action";
}

const FILE_NAME = /[\w-]+(?:\.\w+)+|(?<=#include\s*"(?:[^"\n]*\/)?)[^"/\n]+(?=")/g;
const COMMENT = /\/\/.*|\/\*[\s\S]*?\*\//g;
const KERNEL = /\b__global__\b(?:[\w\s]|(?<=__\s*)\([^)]*\))*?(?!__)\b(\w+)\s*\(/g;
const DEVICE_VARIABLE = /__constant__|__managed__|__device__[^(;]*[;=]/;
const DECLARED = /(?<=^(?:export |async )*(?:function|class|const|let|var)[ *]+)[\w$]+/gm;
const INERT = /^(FunctionDeclaration|ClassDeclaration|ImportDeclaration|EmptyStatement|TS)/;

export const squeeze = (text: string = ""): string => text.replace(/\s+/g, " ").trim();

const all = (text: string, pattern: RegExp): string[] => [...new Set(text.match(pattern))];

/** The identifiers that a statement such as `x = 1` or `globalThis.x = 1` gives a new value. */
function assignedBy(statement: Statement): unknown[] {
  if (statement.type !== "ExpressionStatement") return [];
  const { operator, left } = statement.expression as unknown as Node & { left: Node };
  if (operator !== "=") return [];
  return isOnGlobalThis(left) ? [left.property] : identifiersBoundBy(left);
}

function isDefinition(node: Node): boolean {
  if (node.type === "ExportNamedDeclaration")
    return !node.declaration || isDefinition(node.declaration as Node);
  if (node.kind !== "const") return INERT.test(node.type);
  return (node.declarations as { init?: Node }[]).every(
    ({ init }) => !init || isFunction(init) || init.type === "Literal",
  );
}

function statementFragment(source: string, statement: Statement): Fragment {
  const { start, end } = statement;
  const nodes = Array.from(nodesIn(statement), ([node]) => node);
  const assigned = assignedBy(statement);
  const defines = [...identifiersBoundBy(statement), ...assigned].flatMap((node) => nameOf(node) ?? []);
  const variables = freeIdentifiers(statement).filter((node) => !assigned.includes(node));
  const strings = nodes.flatMap(({ value }) => (typeof value === "string" ? all(value, FILE_NAME) : []));
  const uses = [...new Set([...variables.map(({ name }) => name as string), ...strings])];
  const isInert = isDefinition(statement as unknown as Node);
  const onlyWhenCalled = isInert && !/^(Class|Import|TSEnum)/.test(statement.type);
  return {
    start,
    end,
    text: squeeze(source.slice(start, end)),
    defines,
    usesNow: onlyWhenCalled ? [] : uses,
    usesLater: nodes.some(isFunction) ? uses : [],
    kind: isInert ? "definition" : defines.length > 0 ? "data" : "action",
  };
}

/** Patterns are enough here: where they miss an answer's name, its cell is run as a whole. */
function namesOfCell(source: string, { language, cellMagics }: Syntax): string[] {
  if (language === "typescript") return all(source, DECLARED);
  const { name, args } = cellMagics[cellMagics.length - 1];
  if (name === "bash") return all(source, /(?<=(?:>|-o)\s*)[\w./-]+\.\w+/g).map((path) => basename(path));
  if (name === "writefile") return all(args, FILE_NAME);
  const form = /--(?:main\b|(?:header|module|program|library)[\s=]+["']?([^\s"']+))/.exec(args);
  if (form) return form[1] ? [basename(form[1])] : [];
  return Array.from(source.replace(COMMENT, "").matchAll(KERNEL), ([, kernel]) => kernel);
}

function offeredBy(source: string, { language, cellMagics }: Syntax): string[] {
  if (language !== "cuda" || /--(main|program)\b/.test(cellMagics[cellMagics.length - 1].args)) return [];
  return structsAndConstants([source.replace(/^[ \t]*%%.*/gm, "")]).map(({ name }) => name);
}

function cellFragment(source: string, syntax: Syntax): Fragment {
  const defines = namesOfCell(source, syntax);
  const appends = syntax.cellMagics.some(({ args }) => /(^|\s)(-a|--append)\b/.test(args));
  const words = all(source, syntax.language === "typescript" ? /[\w$]+/g : FILE_NAME);
  return {
    start: 0,
    end: source.length,
    text: squeeze(source),
    defines,
    offers: offeredBy(source, syntax),
    usesNow: words.filter((word) => appends || !defines.includes(word)),
    usesLater: [],
    kind: defines.length === 0 ? "action" : DEVICE_VARIABLE.test(source) ? "data" : "definition",
  };
}

export function fragmentsOf(source: string, syntax: Syntax): Fragment[] {
  if (syntax.language !== "typescript" || syntax.error !== undefined) return [cellFragment(source, syntax)];
  return syntax.statements.map((statement) => statementFragment(source, statement));
}

export function usesOf({ usesNow, usesLater }: Fragment): string[] {
  return [...usesNow, ...usesLater];
}

/** `names`, and all that they use in turn, by way of any of `fragments`. */
export function reachedFrom(names: Iterable<string>, fragments: Fragment[]): Set<string> {
  const reached = new Set(names);
  // The set grows as it is walked.
  for (const name of reached)
    for (const fragment of fragments.filter(({ defines }) => defines.includes(name)))
      for (const used of usesOf(fragment)) reached.add(used);
  return reached;
}
