// The frames of a stopped GPU thread, and the commands that its console takes besides C++.
import { evaluateAt, type Index3, type Pause, type StackFrame } from "../../debugger/index.ts";
import type { GpuThread } from "./gpu-thread.ts";
import { gpuView, type Memory } from "./gpu-values.ts";
import { type Entry, type Frame, scopeOf, textView, type View } from "./stop.ts";

export const CHOOSING = "thread(block, thread), or find(condition) such as find(threadIdx.x == 5)";

const COMMAND = /^\s*(thread|find|back)\s*\((.*)\)[\s;]*$/s;

function indexText(index: Index3, extents: readonly number[]): string {
  const axes = extents.findLastIndex((extent) => extent > 1) + 1;
  return axes > 1 ? `[${index.slice(0, axes).join(", ")}]` : String(index[0]);
}

function nameOf({ pause, rerun: { launch } }: GpuThread): string {
  return `block ${indexText(pause.block, launch.grid)}, thread ${indexText(pause.thread, launch.block)}`;
}

function position(thread: GpuThread): string {
  return `Now in ${nameOf(thread)}, before line ${thread.pause.line}.`;
}

function coordinatesIn(text: string): (number | number[])[] {
  try {
    const given = JSON.parse(`[${text}]`);
    if (given.length === 1 || given.length === 2) return given;
  } catch {
    // The usage says more than the parser would.
  }
  throw new Error(
    "Write thread(2, 5) for block 2 and thread 5, thread([1, 0], [3, 4]), or thread(5) for this block.",
  );
}

const COMMANDS: Record<string, (thread: GpuThread, text: string) => string> = {
  thread(thread, text) {
    const { line, block: current } = thread.pause;
    const [chosen, block = current] = coordinatesIn(text).reverse();
    return thread.become(block, chosen)
      ? position(thread)
      : `${position(thread)} It never comes to line ${line}.`;
  },
  find: (thread, condition) =>
    thread.becomeWhere(condition)
      ? position(thread)
      : `No thread comes to line ${thread.pause.line} with ${condition}.`,
  back(thread) {
    thread.move("stepBack");
    return position(thread);
  },
};

function builtIns(thread: GpuThread, memory: Memory): Entry[] {
  const { pause, rerun } = thread;
  const vectors = {
    blockIdx: pause.block,
    threadIdx: pause.thread,
    blockDim: rerun.launch.block,
    gridDim: rerun.launch.grid,
  };
  return [
    ...Object.entries(vectors).map(([name, [x, y, z]]): Entry => [name, gpuView({ x, y, z }, name, memory)]),
    ["for another", textView(`evaluate ${CHOOSING}`)],
  ];
}

function memoryOf({ rerun }: GpuThread, pause: Pause, depth: number): Memory {
  return {
    evaluate: (expression) => evaluateAt(rerun, pause, expression, depth).value,
    elementsAt({ address }) {
      const place = rerun.arrays.locate(address);
      return place?.inside ? place.array.length - place.index : undefined;
    },
  };
}

function frameOf(thread: GpuThread, frame: StackFrame, depth: number): Frame {
  const memory = memoryOf(thread, thread.pause, depth);
  const locals = (): Entry[] =>
    Object.entries(frame.variables).map(([name, value]) => [name, gpuView(value, name, memory)]);
  return {
    name: depth === 0 ? `${frame.function} (${nameOf(thread)})` : frame.function,
    source: thread.sources.at(frame.file),
    line: frame.line,
    scopes: () => [scopeOf("Locals", locals), scopeOf("Thread", () => builtIns(thread, memory))],
    evaluate(expression): View {
      const [, command, text] = COMMAND.exec(expression) ?? [];
      if (command) return textView(COMMANDS[command](thread, text));
      return gpuView(memory.evaluate(expression), `(${expression})`, memory);
    },
  };
}

/** Innermost first. */
export function framesOfThread(thread: GpuThread): Frame[] {
  return thread.pause.frames.map((frame, depth) => frameOf(thread, frame, depth));
}
