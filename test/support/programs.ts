import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { MAIN_FILE } from "../../kernel/compiler/index.ts";
import { Executable } from "../../kernel/cudart/index.ts";
import { session } from "../../kernel/runtime/index.ts";
import { packageRoot } from "../../kernel/support/paths.ts";

const FOLDER = join(packageRoot, "test/cudart");

/** The programs in a folder of test/cudart, as `[name, text]`. */
export function programsIn(folder) {
  const names = readdirSync(join(FOLDER, folder)).filter((name) => name.endsWith(".cu"));
  return names.map((name) => [name.replace(".cu", ""), readFileSync(join(FOLDER, folder, name), "utf8")]);
}

/** Collects notices until the test ends. */
export function collectNotices() {
  const notices = [];
  const spy = vi.spyOn(session.hooks, "notice").mockImplementation((text) => void notices.push(text));
  onTestFinished(() => spy.mockRestore());
  return notices;
}

/** A source as a cell would give it. A line `// nvcc: OPTIONS` adds those. */
export function sourceOf(text, folder = "conformance") {
  const options = /\/\/ nvcc: (.*)/.exec(text)?.[1].split(" ") ?? [];
  return { files: [{ name: MAIN_FILE, text }], headers: {}, options, folder: join(FOLDER, folder) };
}

/** Keeps what programs print out of the test report. */
export function muteOutput() {
  for (const stream of [process.stdout, process.stderr]) {
    const spy = vi.spyOn(stream, "write").mockReturnValue(true);
    onTestFinished(() => spy.mockRestore());
  }
}

/** Builds and runs a program as `%%cuda --main` does. Gives the run, with what Warpbook said of it as `notices`. */
export async function runProgram(text, { native = false, args = [], ...options } = {}) {
  const notices = collectNotices();
  const notice = (line) => line.startsWith("Warning") || notices.push(line);
  const program = await Executable.build(sourceOf(text), { native, notice });
  muteOutput();
  return Object.assign(await program.start({ args, ...options }), { notices });
}

export function recordingOf(name) {
  return readFileSync(join(FOLDER, "conformance", `${name}.txt`), "utf8");
}
