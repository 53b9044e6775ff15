import { constants, runInThisContext } from "node:vm";
import type { CellFunction, CellHost, CompiledCell, MagicCall } from "../../language/index.ts";
import { cudaCells, loadedDebugger } from "../debug/load.ts";
import { followLines, loadCuda, loadedNotebook } from "../device/load.ts";
import { errorFrom, failureOf } from "../errors/failure.ts";
import { finishWorkAfter } from "../errors/finish.ts";
import { registerScript } from "../errors/stack.ts";
import { whileLoading } from "../interrupts/main-thread.ts";
import { iterate, wait } from "../interrupts/ownership.ts";
import { CELL_MAGICS, LINE_MAGICS, type MagicEntry } from "../magics/table.ts";
import type { PreparedCell } from "../messages.ts";
import { bundleOf } from "../output/bundle.ts";
import { isDisplayHandle, publishBundle } from "../output/publish.ts";
import { finishInteractions, hasInteractions } from "../widgets/interact.ts";
import { withControls } from "../widgets/showing.ts";
import type { Cell } from "./cell.ts";
import { importModule, metaOf } from "./modules.ts";
import { expectBindings, settleBindings } from "./variables.ts";

/** For an `import()` that the compiler cannot see, such as one in `eval`. */
const importModuleDynamically = constants.USE_MAIN_CONTEXT_DEFAULT_LOADER;

let scripts = 0;

function load<Magic>(entry: MagicEntry<Magic>): Promise<Magic> {
  loadCuda();
  return wait(whileLoading(entry.load));
}

function hostFor(cell: Cell): CellHost {
  let current = 0;
  return {
    get line(): number {
      return current;
    },
    // V8 looks for an interrupt on entering a function, so this also frees a loop of bare native calls.
    set line(line: number) {
      current = line;
    },
    meta: metaOf(),
    wait,
    iterate,
    async import(specifier, options, names = []): Promise<unknown> {
      const module = await importModule(String(specifier), undefined, options);
      const missing = names.find((name) => !(name in module));
      if (missing === undefined) return module;
      const offered = Object.keys(module).slice(0, 20).join(", ") || "nothing";
      throw new SyntaxError(`"${specifier}" has no export named "${missing}". It exports ${offered}.`);
    },
    async magic({ name, args, line }: MagicCall): Promise<void> {
      const magic = await load(LINE_MAGICS[name]);
      await magic({ args, line, cell });
    },
  };
}

async function runTypeScript({ script, bindings, maps }: CompiledCell, cell: Cell): Promise<void> {
  const filename = `warpbook-cell-${++scripts}`;
  registerScript(filename, { label: `cell ${cell.count}`, source: cell.source, maps });
  const run: CellFunction = runInThisContext(script, {
    filename,
    displayErrors: false,
    importModuleDynamically,
  });
  loadedDebugger()?.noteScript();
  const cellHost = hostFor(cell);
  followLines(cellHost);
  expectBindings(bindings, cell.count);
  const result = await run(cellHost).catch((thrown) => {
    settleBindings(false);
    finishWorkAfter(failureOf(thrown));
    throw thrown;
  });
  settleBindings(true);
  loadedNotebook()?.session.finishWork();
  if (hasInteractions()) await wait(finishInteractions());
  if (result?.value === undefined || isDisplayHandle(result.value)) return;
  const { bundle } = withControls(result.value, bundleOf(result.value));
  publishBundle("execute_result", bundle, { execution_count: cell.count });
}

/** Runs a cell from its `depth`th cell magic inwards, up to and with the wait for its work. */
export async function evaluate(prepared: PreparedCell, cell: Cell, depth: number = 0): Promise<void> {
  const call = prepared.cellMagics[depth];
  if (call) {
    const magic = await load(CELL_MAGICS[call.name]);
    if (call.name === "cuda")
      cudaCells.set(cell.source, { count: cell.count, source: cell.source, body: prepared.body });
    const runBody = (): Promise<void> => wait(evaluate(prepared, cell, depth + 1));
    await magic({ args: call.args, line: call.line, cell, body: prepared.body, runBody });
  } else if (prepared.syntaxError) {
    throw errorFrom(prepared.syntaxError);
  } else if (prepared.compiled) {
    await runTypeScript(prepared.compiled, cell);
  }
}
