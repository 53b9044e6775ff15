import { StreamLanguage, type StringStream } from "@codemirror/language";
import { cpp } from "@codemirror/legacy-modes/mode/clike";
import { Compartment, EditorState, type Extension, Prec } from "@codemirror/state";

/** CUDA's additions to C++, with the style of each. */
const CUDA_WORDS: [pattern: RegExp, style: string][] = [
  [
    /^__(global|device|host|shared|constant|managed|restrict|launch_bounds|grid_constant|(force|no)inline)__$/,
    "keyword",
  ],
  [/^(threadIdx|blockIdx|blockDim|gridDim|warpSize)$/, "atom"],
  [/^(__syncthreads\w*|__syncwarp|__threadfence\w*|__\w+_sync|__ldg|atomic[A-Z]\w+)$/, "builtin"],
  [/^(u?(char|short|int|long|longlong)[1-4]|(float|double)[1-4]|dim3|(__)?half2?|__nv_bfloat162?)$/, "type"],
];

const cudaLanguage = StreamLanguage.define({
  ...cpp,
  name: "cuda",
  token(stream: StringStream, state: unknown): string | null {
    if (stream.sol() && stream.match(/^\s*%%\w.*/)) return "meta";
    const style = cpp.token(stream, state);
    if (style === "comment" || style === "string") return style;
    const word = stream.current();
    // JupyterLab's theme has no colour for types.
    const found = CUDA_WORDS.find(([pattern]) => pattern.test(word))?.[1] ?? style;
    return found === "type" ? "keyword" : found;
  },
});

const NO_OVERRIDE: Extension = [];

/** Blank lines, `//` comments, `%%time` and `%%expect` may come before `%%cuda`. */
function languageFor(lines: Iterable<string>): Extension {
  for (const line of lines) {
    if (!/^\s*(%%(time|expect)\b.*|\/\/.*)?$/.test(line))
      return /^\s*%%(cuda\b|writefile\s.*\.(cuh?|cc?|h|[ch]pp)["']?\s*$)/.test(line)
        ? cudaLanguage
        : NO_OVERRIDE;
  }
  return NO_OVERRIDE;
}

/** Overrides the notebook's language for as long as a cell starts with `%%cuda`, or writes a C++ file. */
export function cudaHighlighting(source: string): Extension {
  const slot = new Compartment();
  const follow = EditorState.transactionExtender.of(({ docChanged, newDoc, startState }) => {
    if (!docChanged) return null;
    const wanted = languageFor(newDoc.iterLines());
    return wanted === slot.get(startState) ? null : { effects: slot.reconfigure(wanted) };
  });
  return [Prec.highest(slot.of(languageFor(source.split("\n")))), follow];
}
