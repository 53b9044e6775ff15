// A notebook as one page that needs no other file, runs no script and makes no request.
import { readFileSync } from "node:fs";
import { extname, resolve } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { IOutput } from "@jupyterlab/nbformat";
import { Marked } from "marked";
import xss from "xss";
import type { Json } from "../protocol/index.ts";
import { highlightBlock, highlightCell, TOKEN_STYLE } from "./highlight.ts";
import { type Cell, isError, joinText, type Notebook, notesOn, textOf } from "./notebook.ts";

// The package is CommonJS, and its types do not describe its default export.
const { FilterXSS, escapeHtml, escapeAttrValue, friendlyAttrValue, getDefaultWhiteList, safeAttrValue } =
  xss as unknown as typeof import("xss");

/** A second line of defence, behind the sanitiser. */
const POLICY =
  "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

const STYLE = `
:root { color-scheme: light dark; --faint: #8881; --line: #8885; }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem 0 4rem; }
section { position: relative; margin: 1rem 0; }
pre, code, .count { font: 13px/1.4 ui-monospace, monospace; }
pre { margin: 0; padding: .5rem .75rem; overflow-x: auto; }
.source, .markdown pre { background: var(--faint); border: 1px solid var(--line); border-radius: 4px; }
.count { position: absolute; right: 100%; padding: .5rem; opacity: .6; }
.output { margin-top: .25rem; overflow-x: auto; }
.output pre, .record pre { white-space: pre-wrap; overflow-wrap: anywhere; }
.stderr, .error { background: #f002; }
.aside { opacity: .7; }
img { max-width: 100%; }
table { border-collapse: collapse; }
th, td { border: 1px solid var(--line); padding: .2rem .6rem; }
.record { border: 1px solid var(--line); border-radius: 4px; margin: 1rem 0; padding: 0 1rem 1rem; }
.record h2 { font-size: 1.15rem; }
.note { margin: .25rem 0; font-size: 13px; }
.differs { color: light-dark(#b3261e, #ff9c94); font-weight: bold; }
.saved { border-left: 3px solid var(--line); padding-left: .75rem; }${TOKEN_STYLE}`;

const IMAGE_TYPES: Record<string, string> = {
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".gif": "image/gif",
  ".webp": "image/webp",
  ".svg": "image/svg+xml",
};

/** What a run has to say of one cell. */
export interface CellNote {
  text: string;
  differs: boolean;
  /** Outputs from before the run, to show beside its own. */
  saved: IOutput[];
}

export interface PageOptions {
  notes?: ReadonlyMap<Cell, CellNote>;
  /** The reporter's record, in Markdown, if the run was the replay of a bug report. */
  reported?: string;
}

const markdown = new Marked({
  async: false,
  renderer: { code: ({ text, lang = "" }) => `<pre><code>${highlightBlock(text, lang)}</code></pre>\n` },
});

/** A record's headings and lists are Warpbook's, and all else in it is text. */
const recordMarkdown = new Marked({
  async: false,
  renderer: {
    heading: () => "",
    html: ({ raw }) => escapeHtml(raw),
    link: ({ raw }) => escapeHtml(raw),
    image: ({ raw }) => escapeHtml(raw),
  },
});

/** As an image, an SVG can neither run scripts nor load anything. */
function imageUrl(bundle: Json | undefined): string | undefined {
  const type = Object.values(IMAGE_TYPES).find((candidate) => bundle?.[candidate] !== undefined);
  if (!bundle || !type) return undefined;
  const bytes = Buffer.from(joinText(bundle[type]), type === "image/svg+xml" ? "utf8" : "base64");
  return `data:${type};base64,${bytes.toString("base64")}`;
}

/** An image that a cell refers to, as a data URL. Those on the web are left out. */
function embed(source: string, cell: Cell | undefined, folder: string): string | undefined {
  if (/^data:image\/[\w+]+;base64,[\w+/=\s]*$/.test(source)) return source;
  try {
    const path = decodeURIComponent(source);
    if (path.startsWith("attachment:")) {
      return imageUrl(
        cell?.cell_type === "code" ? undefined : cell?.attachments?.[path.slice("attachment:".length)],
      );
    }
    const type = IMAGE_TYPES[extname(path).toLowerCase()];
    const file = resolve(folder, path);
    // A stranger's notebook must not pull in pictures from elsewhere on this machine.
    if (!type || !file.startsWith(`${resolve(folder)}/`)) return undefined;
    return `data:${type};base64,${readFileSync(file, "base64")}`;
  } catch {
    return undefined;
  }
}

function sanitize(html: string, cell: Cell | undefined, folder: string): string {
  const { audio, video, ...harmless } = getDefaultWhiteList();
  const whiteList = Object.fromEntries(
    Object.entries(harmless).map(([tag, names = []]) => [tag, [...names, "style"]]),
  );
  return new FilterXSS({
    whiteList: { ...whiteList, progress: ["value", "max"], span: ["class", "style"] },
    stripIgnoreTagBody: ["script", "style"],
    safeAttrValue(tag, name, value, css) {
      if (name === "style" && /url|image|\\/i.test(value)) return "";
      if (name !== "src") return safeAttrValue(tag, name, value, css);
      return escapeAttrValue(embed(friendlyAttrValue(value), cell, folder) ?? "");
    },
  }).process(html);
}

function preformatted(
  text: string,
  className: string = "",
  toHtml: (text: string) => string = escapeHtml,
): string {
  // A parser drops one line end after the tag, which must not be the text's own.
  return `<pre class="${className}">\n${toHtml(stripVTControlCharacters(text))}</pre>`;
}

type Sanitizer = (html: string) => string;

function renderRecord(title: string, text: string, clean: Sanitizer): string {
  return `<div class="record markdown"><h2>${title}</h2>${clean(recordMarkdown.parse(text) as string)}</div>`;
}

function renderOutput(output: IOutput, clean: Sanitizer, recordTitle: string): string {
  const data = (output.data ?? {}) as Json;
  if (notesOn(output).aside === "report") return renderRecord(recordTitle, textOf(output), clean);
  const image = imageUrl(data);
  if (image) return `<img src="${image}" alt="${escapeAttrValue(textOf(output))}">`;
  if (data["text/html"] !== undefined) return clean(joinText(data["text/html"]));
  if (data["text/markdown"] !== undefined)
    return clean(markdown.parse(joinText(data["text/markdown"])) as string);
  if (isError(output) || notesOn(output).expected) return preformatted(textOf(output), "error");
  return preformatted(
    textOf(output),
    output.name === "stderr" ? "stderr" : notesOn(output).aside ? "aside" : "",
  );
}

function renderOutputs(outputs: IOutput[], clean: Sanitizer, recordTitle: string): string {
  return outputs
    .filter((output) => notesOn(output).aside !== "progress" || textOf(output) !== "")
    .map((output) => `<div class="output">${renderOutput(output, clean, recordTitle)}</div>`)
    .join("\n");
}

function renderNote({ text, differs, saved }: CellNote, clean: Sanitizer): string {
  const note = `<p class="note ${differs ? "differs" : "aside"}">${escapeHtml(text)}</p>`;
  if (saved.length === 0) return note;
  const outputs = renderOutputs(saved, clean, "The saved record");
  return `${note}<div class="saved"><p class="note aside">Saved in the notebook, not from this run:</p>${outputs}</div>`;
}

function renderCell(cell: Cell, folder: string, { notes, reported }: PageOptions): string {
  const clean = (html: string): string => sanitize(html, cell, folder);
  if (cell.cell_type === "markdown")
    return `<section class="markdown">${clean(markdown.parse(cell.source) as string)}</section>`;
  if (cell.cell_type !== "code") return `<section>${preformatted(cell.source)}</section>`;
  const count = `<span class="count">[${cell.execution_count ?? "&nbsp;"}]</span>`;
  const source = preformatted(cell.source, "source", highlightCell);
  const outputs = renderOutputs(cell.outputs, clean, reported ? "The replay's record" : "This run's record");
  const note = notes?.get(cell);
  return `<section>${count}${source}${outputs}${note ? renderNote(note, clean) : ""}</section>`;
}

/** `folder` is where the notebook's images are. */
export function renderHtml(
  notebook: Notebook,
  title: string,
  folder: string,
  options: PageOptions = {},
): string {
  const parts = notebook.cells.map((cell) => renderCell(cell, folder, options));
  if (options.reported) {
    const clean = (html: string): string => sanitize(html, undefined, folder);
    parts.unshift(
      renderRecord("The reporter's record", options.reported, clean),
      "<p>The outputs below are from a replay, except where they are marked as saved.</p>",
    );
  }
  return htmlPage(title, parts.join("\n"));
}

export function htmlPage(title: string, body: string): string {
  return `<!doctype html>
<html>
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${escapeHtml(title)}</title>
<style>${STYLE}</style>
</head>
<body>
${body}
</body>
</html>
`;
}
