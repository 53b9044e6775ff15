// How TypeScript spells what a C programmer writes by habit, and some of Python's syntax.

const NUMBER = "(?:unsigned|int|long|short|float|double|size_t|u?int(?:8|16|32|64)_t)";
const TYPE = `(?:${NUMBER}|char|bool|auto|dim3)`;
/** `unsigned long`, `float*`, and the space before the name. */
const DECLARED = String.raw`(?:\s+${TYPE})*(?:\s*\*+\s*|\s+)`;
const NAME = String.raw`(?!(?:as|of|in|instanceof|satisfies)\b)[A-Za-z_]\w*`;
const START = String.raw`(?:^|[;{}])\s*`;

const CAST =
  "There are no casts, and every number is a double. Math.trunc(x) drops the fraction, as (int) does.";

/** What a name that is not defined looks like, and what to write instead. `$1` is its first group. */
const NAMES: [looks: RegExp, hint: string][] = [
  [
    /^(ceil|floor|round|trunc|sqrt|cbrt|pow|exp|log|log2|log10|a?sin|a?cos|a?tan|atan2|tanh|hypot)f?$/,
    "In TypeScript that is Math.$1(…).",
  ],
  [/^f?(min|max|abs)f?$/, "In TypeScript that is Math.$1(…)."],
  [/^fmodf?$/, "In TypeScript that is x % y."],
  [/^M_(PI|E)$/, "In TypeScript that is Math.$1."],
  [/^INT_M(?:AX|IN)$/, "In TypeScript, INT_MAX is 2 ** 31 - 1 and INT_MIN is -(2 ** 31)."],
  [/^rand$/, "In TypeScript, Math.random() gives a number from 0 up to 1."],
  [/^(?:f?printf|puts)$/, "In TypeScript, print with console.log(a, b)."],
  [/^(?:NULL|nullptr)$/, "In TypeScript that is null."],
  [new RegExp(`^(?:${NUMBER}|static_cast)$`), CAST],
  [/^sizeof$/, "There is no sizeof. An array has a .length in elements, and a typed array a .byteLength."],
  [/^[mc]alloc$/, "In TypeScript, new Float32Array(n) makes an array of zeros, which needs no free."],
  [/^memcpy$/, "In TypeScript, target.set(source, offset) copies between typed arrays."],
  [/^memset$/, "In TypeScript that is array.fill(value)."],
  [/^cudaMalloc$/, 'In a TypeScript cell that is cuda.empty("float32", n).'],
  [/^cuda(?:MallocHost|HostAlloc)$/, 'In a TypeScript cell that is cuda.pinned("float32", n).'],
  [/^cudaMemcpy(?:Async)?$/, "In a TypeScript cell that is array.copyFrom(source) or array.copyTo(target)."],
  [/^cudaFree(?:Host)?$/, "In a TypeScript cell that is array.dispose()."],
  [/^cudaDeviceSynchronize$/, "In a TypeScript cell that is cuda.synchronize()."],
  [/^cudaStreamSynchronize$/, "In a TypeScript cell that is stream.synchronize()."],
  [/^dim3$/, "In a TypeScript cell, a grid or a block is a number or a list, such as [16, 16]."],
  [
    /^(threadIdx|blockIdx|blockDim|gridDim)$/,
    "Only a kernel has $1. Kernels go in a cell that begins with %%cuda.",
  ],
];

/** The same for a line that cannot be parsed. The first that fits is taken. */
const LINES: [looks: RegExp, hint: string][] = [
  [/^\s*#\s*define\s+(\w+)\s/, "There are no macros. Write const $1 = …"],
  [
    new RegExp(String.raw`\bfor\s*\(\s*(?:const\s+)?${TYPE}[\s&]+(${NAME})\s*:`),
    "In TypeScript that is for (const $1 of …).",
  ],
  [
    new RegExp(String.raw`\bfor\s*\(\s*${TYPE}${DECLARED}(${NAME})`),
    "In TypeScript that is for (let $1 = …; …; …).",
  ],
  [new RegExp(String.raw`${START}dim3\s+(${NAME})`), "In TypeScript that is const $1 = [x, y]."],
  [
    new RegExp(String.raw`${START}(?:static\s+)?(?:void|${TYPE})${DECLARED}(${NAME})\s*\(`),
    "In TypeScript that is function $1(n: number) { … }, with each type after its name.",
  ],
  [
    new RegExp(String.raw`${START}(?:const\s+)?${NUMBER}${DECLARED}(${NAME})\s*\[`),
    "In TypeScript that is const $1 = [1, 2, 3], or new Float32Array(n) or new Int32Array(n) for n zeros.",
  ],
  [
    new RegExp(String.raw`${START}const(?:expr)?\s+${TYPE}${DECLARED}(${NAME})`),
    "In TypeScript that is const $1 = …, with no type before the name.",
  ],
  [
    new RegExp(`${START}${TYPE}${DECLARED}(${NAME})`),
    "In TypeScript that is let $1 = …, with no type before the name.",
  ],
  [
    new RegExp(String.raw`[(,]\s*(?:const\s+)?${NUMBER}\s+(${NAME})\s*[,)]`),
    "In TypeScript the type comes after the name, as in $1: number.",
  ],
  [new RegExp(String.raw`(?<![\w$)\]])\(\s*${NUMBER}(?:\s+${NUMBER})*\s*\)\s*[\w$]`), CAST],
  [
    /(?<![\w$.])(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+)(?:f|u|u?ll?)\b/i,
    "A number has no suffix in TypeScript. Write $1.",
  ],
  [/[\w)\]]->([A-Za-z_]\w*)/, "There are no pointers in TypeScript. Write .$1 for ->$1."],
  [
    /[(,]\s*&([A-Za-z_]\w*)/,
    "There are no pointers in TypeScript. An array or an object is passed by reference, so write $1.",
  ],
  [/\bstd::(min|max|abs|ceil|floor|sqrt|pow)\b/, "In TypeScript that is Math.$1(…)."],
  [/\b(?:std::)?cout\s*<</, "In TypeScript, print with console.log(a, b)."],
  [
    /([\w$]+)\[[\w\s+*-]*:[\w\s+*-]*\]\s*(?:$|[.,;)=])/,
    "There is no a[begin:end]. Write $1.subarray(begin, end).",
  ],
];

/** Longer lines are not typed by hand, and would make the patterns slow. */
const LONGEST_LINE = 500;
const TEXT = /"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|`[^`]*`?|\/\/.*|\/\*.*?(?:\*\/|$)/g;

function lookUp(table: [RegExp, string][], text: string): string | undefined {
  for (const [looks, hint] of table) {
    const match = looks.exec(text);
    if (match) return hint.replaceAll("$1", () => match[1]);
  }
  return undefined;
}

/** For a variable or a function that is not defined. */
export function spellingOfName(name: string): string | undefined {
  return lookUp(NAMES, name);
}

/** For a type that is not defined. */
export function spellingOfType(name: string): string | undefined {
  if (name === "bool") return "In TypeScript that is boolean.";
  return new RegExp(`^${NUMBER}$`).test(name) ? "TypeScript has one type for them all: number." : undefined;
}

/** For the line of a syntax error. */
export function spellingOfLine(line: string): string | undefined {
  return line.length > LONGEST_LINE ? undefined : lookUp(LINES, line.replace(TEXT, '""'));
}
