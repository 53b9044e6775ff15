import fs from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import { describe, expect, test, vi } from "vitest";
import { checkResults, ranOutOfOrder } from "../../kernel/client/check.ts";
import { renderHtml } from "../../kernel/client/html.ts";
import { checkParameterName, injectParameters } from "../../kernel/client/parameters.ts";
import { parseNotebook } from "../../kernel/client/read.ts";
import { formatNotebook, writeAtomically } from "../../kernel/client/write.ts";
import * as cuda from "../../kernel/index.ts";
import { OutputRecorder } from "../../kernel/protocol/outputs.ts";
import { thrownBy } from "../support/cuda.ts";
import { codeCell, notebookOf } from "../support/notebooks.ts";
import { scratchFolder } from "../support/processes.ts";

const textOf = (cells, fields) => JSON.stringify(notebookOf(cells, fields), null, 1);
const parse = (content) => parseNotebook(Buffer.from(content), "a.ipynb");

describe("reading", () => {
  const clean = textOf(["const é = 1\né"]);

  test.each([
    ["a byte order mark", `\uFEFF${clean}`],
    ["CRLF", clean.replaceAll("\n", "\r\n")],
    ["UTF-16", Buffer.from(`\uFEFF${clean}`, "utf16le")],
    ["big-endian UTF-16", Buffer.from(`\uFEFF${clean}`, "utf16le").swap16()],
    ["a list of lines", textOf([codeCell(["const é = 1\n", "é"])])],
    ["missing fields", textOf([{ cell_type: "code", source: "const é = 1\né" }], { metadata: undefined })],
  ])("a file with %s reads like a clean one", (_kind, content) => {
    expect(parse(content)).toEqual(parse(clean));
  });

  const conflict = "<<<<<<< HEAD\n1\n=======\n2\n>>>>>>> theirs\n";
  test.each([
    ["", "is empty"],
    [clean.replace(' "cells"', `${conflict} "cells"`), "merge conflict at line 2"],
    [textOf([conflict]), "merge conflict"],
    [clean.replace('"nbformat": 4,', '"nbformat": 4'), "not valid JSON at line 13"],
    [Buffer.from(clean, "latin1"), "not UTF-8: line 6"],
    ["<!DOCTYPE html><html>", "web page"],
    ["version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"],
    ["const a = 1", "not a notebook"],
    ['{ "name": "package" }', "no list of cells"],
    ['{ "nbformat": 3, "worksheets": [] }', "nbformat 3"],
    [textOf([], { metadata: { kernelspec: { name: "python3" } } }), "for python"],
    [textOf([], { metadata: { language_info: { name: "julia" } } }), "for julia"],
    [textOf(["1", { cell_type: "heading" }]), 'entry 2 of its cells has the type "heading"'],
    [textOf([codeCell(5)]), "neither a string"],
  ])("bad file %# is refused with its cause", (content, cause) => {
    expect(() => parse(content)).toThrow(cause);
  });

  test("a file that is cut anywhere is called truncated", () => {
    const bytes = Buffer.from(clean);
    for (let length = 1; length < bytes.length; length++) {
      expect(() => parse(bytes.subarray(0, length)), `${length} bytes`).toThrow("is truncated");
    }
  });

  test("ids are kept, and made where they are missing, doubled or malformed", () => {
    const cells = ["a", "a", "no good", undefined].map((id) => codeCell("", { id }));
    const notebook = parse(textOf(cells));
    const ids = notebook.cells.map(({ id }) => id);
    expect([notebook.nbformat_minor, ids[0], new Set(ids).size]).toEqual([5, "a", 4]);
    for (const id of ids) expect(id).toMatch(/^[\w-]+$/);
  });

  test("other tools' metadata and attachments survive a round trip", () => {
    const markdown = {
      cell_type: "markdown",
      metadata: {},
      source: ["a\n", "b"],
      attachments: { "a.png": {} },
    };
    const cells = [codeCell(["1\r\n", "2"], { metadata: { colab: { id: 1 }, tags: ["x"] } }), markdown];
    const saved = notebookOf(cells, { metadata: { jupytext: { formats: "ipynb" } }, nbformat_minor: 1 });
    expect(JSON.parse(formatNotebook(parse(JSON.stringify(saved))))).toEqual(saved);
  });
});

describe("writing", () => {
  test("a file is replaced through its link, with its permissions", () => {
    const folder = scratchFolder();
    const [file, link] = [join(folder, "file"), join(folder, "link")];
    fs.writeFileSync(file, "old", { mode: 0o600 });
    fs.symlinkSync(file, link);
    writeAtomically(link, "new");
    expect([fs.readFileSync(file, "utf8"), fs.statSync(file).mode & 0o777]).toEqual(["new", 0o600]);
    expect(fs.lstatSync(link).isSymbolicLink()).toBe(true);
  });

  test("a write that fails half way leaves the old file and nothing else", () => {
    const folder = scratchFolder();
    const file = join(folder, "file");
    const write = fs.writeFileSync;
    write(file, "old");
    const full = vi.spyOn(fs, "writeFileSync").mockImplementation((path) => {
      write(path, "ne");
      throw new Error("no space left on device");
    });
    expect(() => writeAtomically(file, "new")).toThrow("cannot be written: no space");
    full.mockRestore();
    expect([fs.readdirSync(folder), fs.readFileSync(file, "utf8")]).toEqual([["file"], "old"]);
  });

  test("outputs are stored after joins, clears and updates from any cell", () => {
    const [recorder, first, second] = [new OutputRecorder(), [], []];
    const shown = (text) => ({ data: { "text/plain": text }, transient: { display_id: "d" } });
    recorder.record(first, "display_data", shown("old"));
    recorder.record(first, "clear_output", { wait: true });
    recorder.record(second, "stream", { name: "stdout", text: "gone" });
    recorder.record(second, "clear_output", { wait: true });
    for (const text of ["a", "b"]) recorder.record(second, "stream", { name: "stdout", text });
    recorder.record(second, "update_display_data", shown("new"));
    expect(first).toEqual([{ output_type: "display_data", data: { "text/plain": "new" }, metadata: {} }]);
    expect(second).toEqual([{ output_type: "stream", name: "stdout", text: "ab" }]);
  });
});

describe("parameters", () => {
  const defaults = codeCell("const n = 1", { metadata: { tags: ["parameters"] } });

  test.each([
    ["-1.5e3", -1500],
    ["1_000", 1000],
    ["9007199254740993", 9007199254740993n],
    ["7n", 7n],
    ["false", false],
    ['{"a": [1]}', { a: [1] }],
    ["007", "007"],
    ["", ""],
    ['"; throw 1; "\n`', '"; throw 1; "\n`'],
  ])("%j is passed as a value, never as code", (text, value) => {
    const notebook = parse(textOf(["n"]));
    injectParameters(notebook, [["n", text]]);
    expect(new Function(`${notebook.cells[0].source} return n`)()).toEqual(value);
  });

  test("they follow the tagged cell, and replace those of an earlier run", () => {
    const notebook = parse(textOf(["0", defaults, "n"]));
    injectParameters(notebook, [["n", "2"]]);
    expect(injectParameters(notebook, [["n", "3"]])).toEqual([]);
    expect(notebook.cells.map(({ source }) => source)).toEqual(["0", "const n = 1", "let n = 3;", "n"]);
  });

  test("one that cannot take effect gets a warning", () => {
    const parameters = Object.entries({ n: "2", size: "3" });
    expect(injectParameters(parse(textOf(["const n = 1"])), parameters)).toEqual([
      expect.stringContaining("declares `n` again"),
      expect.stringContaining("no cell uses `size`"),
    ]);
  });

  test.each(["a b", "class", "await", "1st", "a=1", ""])("%j is not a name", (name) => {
    expect(() => checkParameterName(name)).toThrow("is not a name");
  });
});

describe("checking", () => {
  const printed = (text) => ({ output_type: "stream", name: "stdout", text });
  const shown = (text, warpbook, data) => ({
    output_type: "display_data",
    data: { "text/plain": text, ...data },
    metadata: { warpbook },
  });
  const failed = (ename, evalue) => ({ output_type: "error", ename, evalue, traceback: [] });
  const picture = (text) => shown(text, undefined, { "image/png": "" });
  const analysed = (fault) => shown(`k, analysed on the simulator\n  502 / 502\nKernelFault: k has ${fault}`);
  const LONG = "A message that is long enough for Node to show it a line at a time, once it has several.";
  const verdictOn = (source, saved, now) => {
    const cell = (outputs) => codeCell(source, { execution_count: 1, outputs: [outputs].flat() });
    return checkResults([cell(saved)], [{ status: "ok", cell: cell(now) }])[0];
  };

  test.each([
    ["addresses", "", printed("at 0x7f3a40000200"), printed("at 0x7e0000000000")],
    ["bigint addresses", "x.address", shown("139887084503552n"), shown("138538465099776n")],
    ["times and rates", "", printed("took 950 µs, 55.1 GB/s"), printed("took 1.2 ms, NaN GB/s")],
    ["benchmarks", "", shown("{ medianMs: 0.01, runs: 90 }"), shown("{ medianMs: NaN, runs: 1 }")],
    [
      "how a benchmark wraps",
      "k.benchmark()",
      shown("{\n  medianMs: 0.0041,\n  simulated: false\n}"),
      shown("{ medianMs: NaN, simulated: true }"),
    ],
    [
      "a table of benchmarks",
      "k.benchmark()",
      printed("┌───────────────┐\n│ (index) │ minMs  │ runs │\n│ 0       │ 0.0041 │ 100  │"),
      printed("┌──────────────┐\n│ (index) │ minMs │ runs │\n│ 0       │ NaN   │ 1    │"),
    ],
    [
      "advice that a caught error has gained",
      "try { f() } catch (error) { console.log(error.message) }",
      printed("No option `thread`\ndone"),
      printed("No option `thread`\n  Did you mean `threads`?\ndone"),
    ],
    [
      "advice that a message has gained, as a cell's value",
      "try { f() } catch (error) { error.message }",
      [shown(inspect("No dtype.")), shown(inspect(LONG))],
      [
        shown(inspect("No dtype.\n  Did you mean 'int32'?")),
        shown(inspect(`${LONG}\n  It is new.\n  So is this.`)),
      ],
    ],
    [
      "a list of options that has grown",
      "",
      failed("TypeError", "f has no option `c`; it has a, b"),
      failed("TypeError", "f has no option `c`; it has a, z, b"),
    ],
    ["the advice on an analysed fault", "", analysed("a race\n  Use b."), analysed("a race\n  Use c.")],
    [
      "a refusal of cuBLAS that is gone",
      "",
      failed("CudaError", "gemm needs a GPU: cuBLAS cannot run on the simulated device."),
      shown("DeviceArray: 4 × 4 × float32"),
    ],
    [
      "the way to the debugger",
      "",
      printed("k wrote outside `x`"),
      printed(
        "k wrote outside `x`\n  To step through that thread: k.debug(config, ...args).thread({ block: 0, thread: 4 })",
      ),
    ],
    ["a simulated name", "", failed("CudaError", "on H200"), failed("CudaError", "on H200 (simulated)")],
    ["short handles", "", printed("cuStreamQuery(0x3b30b010)"), printed("cuStreamQuery(0x501000000010)")],
    ["a trace that a function drew", "draw()", picture("Driver calls: 6"), picture("Driver calls: 7")],
    ["what a report left out", "", printed("no ‹folder›/a.npy"), printed("no /srv/data/a.npy")],
    ["bare times", "end.elapsedMs(start)", shown("0.125"), shown("NaN")],
    [
      "execution counts",
      "",
      failed("LifetimeError", "made in cell 12"),
      failed("LifetimeError", "made in cell 2"),
    ],
    ["a fault's neighbours", "", failed("KernelFault", "k\n`a` and 7 more"), failed("KernelFault", "k\n`a`")],
    [
      "resource numbers",
      "",
      failed("TypeError", "got device array #7"),
      failed("TypeError", "got device array #3"),
    ],
    ["the summary line", "", [shown("− 2", { aside: "summary" }), printed("a")], printed("a")],
    ["the map", "cuda.memoryMap()", picture("3 arrays"), picture("2 arrays")],
    ["the list of resources", "cuda.resources().length", shown("3"), shown("2")],
    [
      "how a stream was cut up",
      "",
      [printed(["a\n", "b"]), shown("1"), printed("c")],
      [shown("1"), printed("a\nbc")],
    ],
  ])("ignores %s", (_kind, source, saved, now) => {
    expect(verdictOn(source, saved, now)).toMatchObject({ differs: false });
  });

  test.each([
    ["a number", "", shown("0.125"), shown("0.126")],
    ["a 64-bit sum", "", shown("139887084503552n"), shown("139887084503553n")],
    ["a 32-bit pattern", "", printed("0xdeadbeef"), printed("0xdeadbeee")],
    ["a count beside a time", "", printed("3 sums in 2 s"), printed("4 sums in 2 s")],
    ["a change beside what was left out", "", printed("‹user› has 3"), printed("kim has 4")],
    [
      "a table's other columns",
      "k.benchmark()",
      printed("│ (index) │ n │ runs │\n│ 0 │ 1 │ 100 │"),
      printed("│ (index) │ n │ runs │\n│ 0 │ 2 │ 100 │"),
    ],
    ["an indented line where nothing is caught", "", printed("a"), printed("a\n  It is new.")],
    ["advice that has changed", "try {} catch {}", printed("a\n  Use b now."), printed("a\n  Use c now.")],
    [
      "a message beside new advice",
      "try {} catch {}",
      shown(inspect("a")),
      shown(inspect("b\n  It is new.")),
    ],
    ["a string that was a number", "try {} catch {}", shown("1"), shown("'1'")],
    ["another analysed fault", "", analysed("a race"), analysed("an overrun")],
    ["a size", "", printed("8 MiB"), printed("9 MiB")],
    ["a heatmap", "cuda.heatmap(x)", picture("0 to 1"), picture("0 to 2")],
    ["text beside a map", "cuda.memoryMap()", [printed("1"), picture("")], [printed("2"), picture("")]],
    ["another error", "cuda.resources()", failed("TypeError", "a"), failed("RangeError", "a")],
    ["an error that is gone", "", failed("TypeError", "a"), []],
    [
      "an expected error",
      "",
      shown("", { expected: failed("E", "a") }),
      shown("", { expected: failed("E", "b") }),
    ],
  ])("notices %s", (_kind, source, saved, now) => {
    expect(verdictOn(source, saved, now)).toMatchObject({ differs: true });
  });

  test("passes a notebook that was saved before its outputs had advice", () => {
    const circle = [0, 1, 0].map((x) => ({ x, y: x }));
    const error = thrownBy(() => cuda.assertClose([1, 1, 0, 0], 1));
    const rounded = thrownBy(() => cuda.assertClose(Float32Array.of(0.1), [0.1], { rtol: 0, atol: 0 }));
    for (const [text, released] of [
      [String(cuda.plot(circle, { x: "x", y: "y" })), 5],
      [error.message, 2],
      [rounded.message, 2],
    ]) {
      const saved = text.split("\n").slice(0, released).join("\n");
      expect(saved).not.toBe(text);
      expect(verdictOn("", printed(saved), printed(text))).toMatchObject({ differs: false });
    }
  });

  test("passes new advice that a function of an earlier cell prints", () => {
    const cellsPrinting = (text) => [
      codeCell("function attempt(f) { try { f() } catch (error) { console.log(error.message) } }"),
      codeCell("attempt(f)", { execution_count: 2, outputs: [printed(text)] }),
    ];
    const results = cellsPrinting("No dtype.\n  It is new.").map((cell) => ({ status: "ok", cell }));
    expect(checkResults(cellsPrinting("No dtype."), results)[1]).toMatchObject({ differs: false });
  });

  test("shows only the lines that differ", () => {
    expect(verdictOn("", printed("a\nb\nz"), printed("a\nc\nz")).details).toEqual(["saved: b", "now:   c"]);
  });

  test("gaps in the execution counts are in order, and a step back is not", () => {
    const cells = (...counts) => counts.map((execution_count) => codeCell("", { execution_count }));
    expect([cells(1, null, 5), cells(1, 5, null, 3)].map(ranOutOfOrder)).toEqual([false, true]);
  });

  test("a cell that never ran may fail only after a saved error", () => {
    const broken = codeCell("", { execution_count: 1, outputs: [failed("E", "a")] });
    const results = Array(3).fill({ status: "error", cell: broken });
    const verdicts = checkResults([codeCell(""), broken, codeCell("")], results);
    expect(verdicts.map(({ differs }) => differs)).toEqual([true, false, false]);
  });
});

describe("HTML", () => {
  const markdown = (source, attachments) => ({ cell_type: "markdown", metadata: {}, source, attachments });

  test("nothing in a notebook becomes a script or a request", () => {
    const markup = `<script>a()</script><img src="http://images.invalid/a.png" onerror="a()"><a href="javascript:a()">b</a>
      <iframe src="a.html"></iframe><p style="background: url(http://images.invalid/b)">c</p></pre></section><svg onload="a()">`;
    const data = [
      { "text/html": markup },
      { "text/markdown": markup },
      { "image/png": markup, "text/plain": `">${markup}` },
    ];
    const outputs = data.map((bundle) => ({ output_type: "display_data", data: bundle, metadata: {} }));
    const cells = [markdown(markup), codeCell(markup, { outputs }), { cell_type: "raw", source: markup }];
    const tags = renderHtml(notebookOf(cells), markup, scratchFolder())
      .match(/<[^>]*>/g)
      .join("")
      .replace(/alt="[^"]*"/g, "");
    expect(tags).not.toMatch(/<(script|iframe|svg)|\son\w+=|javascript:|images\.invalid/);
    expect(tags).toContain("default-src 'none'");
  });

  const tokensIn = (cell) =>
    [...renderHtml(notebookOf([cell]), "", "").matchAll(/<span class="(?!count)(\w+)">([^<]*)/g)].map(
      ([, kind, text]) => `${kind} ${text.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code))}`,
    );

  test.each([
    [
      "%checks off\nlet a: number = 1 // b",
      ["magic %checks off", "keyword let", "type number", "number 1", "comment // b"],
    ],
    ["`\n%checks <b>`", ["string `", "string %checks <b>`"]],
    [
      "// c\n%%cuda\n__global__ void k() { k<<<1, n>>>(); }",
      [
        "comment // c",
        "magic %%cuda",
        "keyword __global__",
        "type void",
        "keyword <<<",
        "number 1",
        "keyword >>>",
      ],
    ],
    ["%%writefile a.cuh\nint a;", ["magic %%writefile a.cuh", "type int"]],
    ["%%bash\nif true; then echo 1; fi", ["magic %%bash"]],
    [markdown("```cuda\nint a;\n```\n```text\nint b;\n```"), ["type int"]],
  ])("%j is highlighted", (cell, tokens) => {
    expect(tokensIn(cell)).toEqual(tokens);
  });

  test.each(["", "%%cuda\n"])("highlighting keeps the text of %j and deep nesting", (magic) => {
    const source = `${magic}a = ${"(".repeat(10_000)}'😀\r\n${")".repeat(10_000)};`;
    const page = renderHtml(notebookOf([source]), "", "");
    expect(page.replace(/<[^>]*>/g, "").replaceAll("&#39;", "'")).toContain(source);
  });

  test("tables, attachments and the folder's own images are in the page", () => {
    const folder = scratchFolder();
    fs.mkdirSync(join(folder, "inner"));
    fs.writeFileSync(join(folder, "outside.png"), "outside");
    fs.writeFileSync(join(folder, "inner", "a b.png"), "inside");
    const source = "| a |\n|-|\n| 1 |\n\n![](a%20b.png) ![](../outside.png) ![](attachment:c.png)";
    const cell = markdown(source, { "c.png": { "image/png": btoa("attached") } });
    const page = renderHtml(notebookOf([cell]), "", join(folder, "inner"));
    expect(page).toContain("<td>1</td>");
    expect(page.match(/(?<=base64,)[^"]*/g).map(atob)).toEqual(["inside", "attached"]);
  });
});
