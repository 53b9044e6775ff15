// A notebook file's bytes to JSON, or to the reason why not.
import { isUtf8 } from "node:buffer";
import { messageOf } from "../support/format.ts";
import { decodeText, lineAt } from "../support/text.ts";
import { InputError } from "./errors.ts";

export const CONFLICT_MARKERS = /^<{7}(?: .*)?\r?$[\s\S]*?^={7}\r?$[\s\S]*?^>{7}/m;

function endsEarly(text: string, complaint: string): boolean {
  const position = Number(/position (\d+)/.exec(complaint)?.[1] ?? Number.NaN);
  return /end of JSON|Unterminated string/.test(complaint) || position >= text.replace(/[\s\0]+$/, "").length;
}

type Diagnosis = (text: string, complaint: string) => string | false;

const DIAGNOSES: Diagnosis[] = [
  (text) => text.trim() === "" && "is empty.",
  (text) =>
    CONFLICT_MARKERS.test(text) &&
    `has an unresolved merge conflict at line ${lineAt(text, text.search(CONFLICT_MARKERS))}. Resolve it first.`,
  (text) =>
    text.startsWith("version https://git-lfs") && "is a Git LFS pointer. `git lfs pull` gets the notebook.",
  (text) => /^\s*<(!doctype|html)/i.test(text) && "is a web page, not a notebook. Download the raw file.",
  (text) => !/^\s*\{/.test(text) && "is not a notebook: an .ipynb file holds a JSON object.",
  (text, complaint) =>
    endsEarly(text, complaint) &&
    `is truncated: it ends in the middle of its JSON, at line ${lineAt(text, text.trimEnd().length)}. Save or download it again.`,
];

/** `name` starts the message of the `InputError` that a bad file gets. */
export function decodeJson(bytes: Buffer, name: string): unknown {
  const text = decodeText(bytes);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    const complaint = messageOf(error);
    const position = /position (\d+)/.exec(complaint)?.[1];
    const place = position === undefined ? "" : ` at line ${lineAt(text, Number(position))}`;
    const cause = DIAGNOSES.map((diagnose) => diagnose(text, complaint)).find(Boolean);
    const detail = complaint.replace(/( in JSON)? at position.*/, "").replace(/\s+/g, " ");
    throw new InputError(`${name} ${cause ?? `is not valid JSON${place}: ${detail}.`}`);
  }
  if (text.includes("\uFFFD") && !isUtf8(bytes)) {
    const line = lineAt(text, text.indexOf("\uFFFD"));
    throw new InputError(
      `${name} is not UTF-8: line ${line} has a character in another encoding. Save it as UTF-8.`,
    );
  }
  return value;
}
