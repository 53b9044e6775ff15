// What nvcc's own code registers before `main`, and the calls that reach a variable by its name.
import { koffi } from "../../support/koffi.ts";
import type { Call } from "../call.ts";
import type { PlacedVariable } from "../code/fatbin.ts";
import { writeWord } from "../glue/memory.ts";
import { invalid, refuse } from "../refusal.ts";
import { Copy, requireKind } from "../work/copy.ts";
import { type Linear, linear, row } from "../work/sides.ts";
import { type Calls, serve, withAsync } from "./served.ts";

function textAt(address: number): string {
  return koffi().decode.string(BigInt(address));
}

function variableOf(call: Call, index: number, address: number): PlacedVariable {
  const variable = call.runtime.registry.variable(address, call.context);
  if (variable) return variable;
  const written = call.site.expression(call.name, index) ?? "";
  const advice = written.startsWith("&") ? ["Pass the variable itself, without the `&`."] : [];
  return refuse(
    "InvalidSymbol",
    `${advice[0] ? `\`${written}\`` : (call.argument(index) ?? "its symbol")} is no __device__, __constant__ or __managed__ variable`,
    ...advice,
  );
}

function symbolSide(call: Call, index: number, address: number, offset: number, bytes: number): Linear {
  const { name, start, bytes: size } = variableOf(call, index, address);
  if (bytes > 0 && offset >= size) invalid(`its offset is past the end of \`${name}\``);
  return linear(call, index, "symbol", start + offset);
}

export const SYMBOL_CALLS: Calls = {
  __cudaRegisterFatBinary: serve("pointer", ({ runtime, site }, wrapper) => {
    runtime.registry.addFatbin(site.object ?? invalid("its caller is not known"), wrapper);
    return wrapper;
  }),
  __cudaRegisterFunction: serve(
    "pointer pointer pointer pointer",
    ({ runtime }, fatbin, standIn, _, symbol) =>
      runtime.registry.addFunction(fatbin, standIn, textAt(symbol)),
  ),
  __cudaRegisterVar: serve("pointer pointer pointer pointer", ({ runtime }, fatbin, standIn, _, symbol) =>
    runtime.registry.addVariable(fatbin, standIn, textAt(symbol)),
  ),
  __cudaRegisterManagedVar: serve(
    "pointer pointer pointer pointer",
    ({ runtime }, fatbin, pointer, _, symbol) => {
      runtime.registry.fatbin(fatbin).managed.set(textAt(symbol), pointer);
    },
  ),
  // Host code is about to use a managed variable for the first time.
  __cudaInitModule: serve("pointer", (call, handle) => {
    const fatbin = call.runtime.registry.fatbin(handle);
    for (const symbol of fatbin.managed.keys()) fatbin.load(symbol, call.context);
    return 1;
  }),

  cudaGetSymbolAddress: serve("out pointer", (call, pointer, symbol) =>
    writeWord(pointer, variableOf(call, 1, symbol).start),
  ),
  cudaGetSymbolSize: serve("out pointer", (call, size, symbol) =>
    writeWord(size, variableOf(call, 1, symbol).bytes),
  ),
  ...withAsync(
    "cudaMemcpyToSymbol",
    "pointer pointer size size int",
    (call, symbol, from, bytes, offset, kind) => {
      requireKind(kind, "target");
      return new Copy(
        call,
        symbolSide(call, 0, symbol, offset, bytes),
        linear(call, 1, "source", from),
        row(bytes),
        kind,
      );
    },
  ),
  ...withAsync(
    "cudaMemcpyFromSymbol",
    "pointer pointer size size int",
    (call, to, symbol, bytes, offset, kind) => {
      requireKind(kind, "source");
      return new Copy(
        call,
        linear(call, 0, "target", to),
        symbolSide(call, 1, symbol, offset, bytes),
        row(bytes),
        kind,
      );
    },
  ),
};
