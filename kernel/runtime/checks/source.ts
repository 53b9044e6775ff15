import { demangleText, MAIN_FILE } from "../../compiler/index.ts";

/** What a declaration in the source says of an array's elements. */
export interface Declaration {
  /** As written: `float`, `unsigned int`. */
  type: string;
  elementBytes: number | undefined;
  shared: boolean;
}

const SCALAR_BYTES: [names: RegExp, bytes: number][] = [
  [/^(u?char|bool|u?int8_t)$/, 1],
  [/^(u?short|(__)?half|(__)?nv_bfloat16|u?int16_t)$/, 2],
  [/^(u?int|unsigned|float|u?int32_t)$/, 4],
  [/^(u?long(long)?|double|size_t|u?int64_t)$/, 8],
];

const ALIGNMENT = /\b(__align__|alignas) *\((?:[^()]|\([^()]*\))*\)/g;
const NOT_A_TYPE = /^(return|else|do|case|sizeof)$/;

/** The compiler's own names, for a string literal or a constant that it made up. */
const NAMELESS = /^(\$str|__unnamed_|__T\d)/;

/** A variable's name in the source, from its name in the PTX: `_ZZ6reducePfE4tile` is `tile`. Empty if it has none. */
export function sourceName(symbol: string): string {
  if (NAMELESS.test(symbol)) return "";
  // A function's constant table has the function's name before its own, and namesakes have a number after it.
  let name = demangleText(symbol.replace(/^.*_\$_/, "").replace(/\$+\d+_?$/, ""));
  for (let longer = ""; longer !== name; name = name.replace(/<[^<>]*>|\[abi:\w+\]/g, "")) longer = name;
  return name.replace(/^.*::/, "");
}

/** The size of one of C++'s or CUDA's own types, by its name. */
export function scalarBytes(type: string): number | undefined {
  const last = type.split(" ").at(-1) ?? "";
  const [, scalar = last, lanes = 1] = /^([a-z_]+)([1-4])$/.exec(last) ?? [];
  const bytes = SCALAR_BYTES.find(([names]) => names.test(/\b(long|short)\b/.exec(type)?.[0] ?? scalar))?.[1];
  return bytes && bytes * Number(lanes);
}

/** The last declaration of an array called `name` in some source text. */
export function declarationOf(name: string, text: string): Declaration | undefined {
  const escaped = name.replaceAll("$", "\\$");
  const pattern = new RegExp(
    `(?:^|[;{}])\\s*((?:\\w+ +)+)(?:\\w+(?:\\[[^\\]\\n]*\\])* *, *)*${escaped} *\\[`,
    "gm",
  );
  const declarations = [...text.replace(ALIGNMENT, "").matchAll(pattern)].map(([, words]) =>
    words.trim().split(/ +/),
  );
  const words = declarations.findLast((each) => !each.some((word) => NOT_A_TYPE.test(word)));
  if (!words) return undefined;
  const type = words.filter((word) => !/^(__\w+__|extern|static|volatile|const)$/.test(word)).join(" ");
  return {
    type,
    elementBytes: scalarBytes(type),
    shared: words.some((word) => /^__(shared|constant|device)__$/.test(word)),
  };
}

/** The source of one kernel's module. */
export class Sources {
  private readonly files: Record<string, string>;
  private readonly cell: number;

  constructor(files: Record<string, string>, cell: number) {
    this.files = files;
    this.cell = cell;
  }

  /** The name of the header that a file is; undefined for the main source. */
  header(file: string): string | undefined {
    return file === MAIN_FILE || file === "" ? undefined : file;
  }

  /** `cell 2, line 7 │ flow[index] = 0;` */
  quote(file: string, line: number, ptxLine?: number): string {
    if (line === 0) return ptxLine ? `line ${ptxLine} of the PTX` : "the PTX gives no source line";
    const where = this.header(file) ?? (this.cell > 0 ? `cell ${this.cell}` : undefined);
    const text = this.lines(file)[line - 1]?.trim() ?? "";
    const shown = text.length > 160 ? `${text.slice(0, 159)}…` : text;
    return `${where ? `${where}, ` : ""}line ${line}${shown && ` │ ${shown}`}`;
  }

  /** The declaration of `name` that is nearest before a line, or else any. */
  declaration(name: string, file: string, line: number): Declaration | undefined {
    const texts = [this.lines(file).slice(0, line).join("\n"), ...Object.values(this.files)];
    return texts.map((text) => declarationOf(name, text)).find(Boolean);
  }

  /** Local arrays have no names in PTX, so this takes the one that a line indexes, if there is just one. */
  localArrayAt(file: string, line: number): string | undefined {
    const lines = this.lines(file);
    const indexed = new Set(
      [...(lines[line - 1] ?? "").matchAll(/([A-Za-z_]\w*) *\[/g)].map(([, name]) => name),
    );
    const before = lines.slice(0, line).join("\n");
    const scope = before.slice(
      Math.max(0, before.lastIndexOf("__global__"), before.lastIndexOf("__device__")),
    );
    const [only, another] = [...indexed].filter((name) => declarationOf(name, scope)?.shared === false);
    return another ? undefined : only;
  }

  private lines(file: string): string[] {
    return Object.hasOwn(this.files, file) ? this.files[file].split(/\r?\n/) : [];
  }
}
