export interface Font {
  size: number;
  bold?: boolean;
  /** For code. Its spaces are kept. */
  mono?: boolean;
}

/** The advance of every character of DejaVu Sans Mono, in ems. */
export const MONO_ADVANCE = 0.603;

// DejaVu Sans's advances from space to tilde, in hundredths of an em, rounded up. With them, layout
// needs no font file and is the same in Node and in a browser.
// biome-ignore format: a table
const REGULAR = [
  32,41,46,84,64,96,78,28,40,40,50,84,32,37,32,34,64,64,64,64,64,64,64,64,64,64,34,34,84,84,84,54,
  100,69,69,70,78,64,58,78,76,30,30,66,56,87,75,79,61,79,70,64,62,74,69,99,69,62,69,40,34,40,84,50,
  50,62,64,55,64,62,36,64,64,28,28,58,28,98,64,62,64,64,42,53,40,64,60,82,60,60,53,64,34,64,84,
];
// biome-ignore format: a table
const BOLD = [
  35,46,53,84,70,101,88,31,46,46,53,84,38,42,38,37,70,70,70,70,70,70,70,70,70,70,40,40,84,84,84,59,
  100,78,77,74,84,69,69,83,84,38,38,78,64,100,84,86,74,86,78,73,69,82,78,111,78,73,73,46,37,46,84,50,
  50,68,72,60,72,68,44,72,72,35,35,67,35,105,72,69,72,72,50,60,48,72,66,93,65,66,59,72,37,72,84,
];

/** Generous advances, regular and bold, for the rest of Unicode. The first match counts. */
const ESTIMATES: [pattern: RegExp, regular: number, bold: number][] = [
  [/·/, 32, 38],
  [/[×−–→⇄]/, 84, 84],
  [/[жмфшщыюæœωψ]/, 104, 111],
  [/[ЖШЩЫЮÆŒ]/, 110, 133],
  [/(?=\p{Ll})[\u00c0-\u052f]/u, 70, 81],
  [/[\u00a0-\u052f]/, 87, 100],
];

function advance(character: string, bold: boolean): number {
  const ascii = (bold ? BOLD : REGULAR)[character.charCodeAt(0) - 32];
  if (ascii !== undefined) return ascii;
  const estimate = ESTIMATES.find(([pattern]) => pattern.test(character));
  return estimate?.[bold ? 2 : 1] ?? 110;
}

export function textWidth(text: string, font: Font): number {
  if (font.mono) return [...text].length * MONO_ADVANCE * font.size;
  let hundredths = 0;
  for (const character of text) hundredths += advance(character, font.bold === true);
  return (hundredths * font.size) / 100;
}

/** Without what XML forbids, or what would break a line, reverse it or steer a terminal. */
export function printable(text: string): string {
  return text
    .replace(/[\t\n\r]/g, " ")
    .replace(/[\p{Cc}\p{Cs}\u2028-\u202e\u2066-\u2069\ufffe\uffff]/gu, "\ufffd");
}

/** Cuts from the middle, because names often differ only at their ends. */
function keepEnds(characters: string[], keep: number): string {
  const tail = Math.floor(keep / 3);
  return `${characters.slice(0, keep - tail).join("")}…${characters.slice(characters.length - tail).join("")}`;
}

/** At most `length` characters. */
export function shorten(text: string, length: number): string {
  if (text.length <= length) return text;
  const characters = [...text];
  return characters.length <= length ? text : keepEnds(characters, length - 1);
}

/** As much of a text as fits in `width`. */
export function fit(text: string, width: number, font: Font): string {
  if (textWidth(text, font) <= width + 0.01) return text;
  const characters = [...text];
  for (let keep = Math.min(characters.length - 1, Math.ceil((4 * width) / font.size)); keep > 0; keep--) {
    const cut = keepEnds(characters, keep);
    if (textWidth(cut, font) <= width) return cut;
  }
  return "";
}

/** Breaks a sentence at spaces into lines of at most `width`. */
export function wrap(text: string, width: number, font: Font): string[] {
  const lines: string[] = [];
  for (const word of text.split(" ")) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length > 0 && textWidth(longer, font) <= width) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}

/** Rows of cells as lines with aligned columns, for the text forms. */
export function table(rows: string[][], rightAligned: number[] = []): string[] {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  const pad = (cell: string, column: number): string =>
    rightAligned.includes(column) ? cell.padStart(widths[column]) : cell.padEnd(widths[column]);
  return cells.map((row) => row.map(pad).join("  ").trimEnd());
}

/** The parts that are there, with dots between them. */
export function dotted(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}

export function hex(address: number): string {
  return `0x${address.toString(16)}`;
}
