import type { PtxFunction, PtxModule, Statement } from "../../ptx/index.ts";
import { addressOf } from "../engine/index.ts";
import { LoadError } from "../engine/types.ts";
import { readImage } from "../images.ts";
import type { Machine } from "../machine.ts";
import type { Allocation } from "../memory/space.ts";
import type { KernelUsage, Module } from "../objects.ts";
import { refuse } from "../refusal.ts";
import type { Calls } from "./types.ts";

export function moduleCalls(machine: Machine): Calls<`cuModule${string}`> {
  const { modules, kernels, space } = machine;

  function functionOf(module: Module, name: string): bigint {
    const known = module.functions.get(name);
    if (known !== undefined) return known;
    const entry = module.entries.get(name);
    const code = entry && loading(() => module.code.kernel(name));
    if (!code) refuse("CUDA_ERROR_NOT_FOUND");
    const handle = kernels.add((handle) => ({ handle, module, entry, code, settings: new Map() }));
    module.functions.set(name, handle);
    return handle;
  }

  return {
    cuModuleLoadData(image) {
      const context = machine.current();
      const { text, ptx, target } = readImage(image, context.device.limits);
      machine.drain(context);
      const variables: Allocation[] = [];
      const allocate = (bytes: number, managed: boolean): bigint => {
        const allocation = space.allocate(
          managed ? "managed-variable" : "variable",
          context,
          Math.max(bytes, 1),
        );
        variables.push(allocation);
        machine.engine.memory.bytes.fill(0, allocation.offset, allocation.offset + bytes);
        return addressOf(allocation.offset);
      };
      let usages: Record<string, KernelUsage> | undefined;
      const usage = (entry: string): KernelUsage | undefined => {
        usages ??= machine.options.assemble?.(text) ?? {};
        return usages[entry];
      };
      try {
        const code = loading(() => machine.engine.load(ptx, allocate));
        const entries = new Map(
          definitions(ptx)
            .filter(({ entry }) => entry)
            .map((entry) => [entry.name, entry]),
        );
        const loadsPointers = definitions(ptx).some(({ body = [] }) => body.some(mayLoadPointer));
        return modules.add(() => ({
          context,
          ptx,
          code,
          entries,
          functions: new Map(),
          target,
          loadsPointers,
          usage,
          variables,
        }));
      } catch (error) {
        for (const allocation of variables) space.free(allocation);
        throw error;
      }
    },
    cuModuleUnload(handle) {
      const module = modules.get(handle);
      machine.drain(module.context);
      modules.take(handle);
      for (const kernel of module.functions.values()) kernels.take(kernel);
      for (const allocation of module.variables) space.free(allocation);
    },
    cuModuleGetFunction: (handle, name) => functionOf(modules.get(handle), name),
    cuModuleGetGlobal(handle, name) {
      const { address, bytes } =
        modules.get(handle).code.variables.get(name) ?? refuse("CUDA_ERROR_NOT_FOUND");
      return [address, bytes];
    },
    cuModuleEnumerateFunctions(handle) {
      const module = modules.get(handle);
      return [...module.entries.keys()].map((name) => functionOf(module, name));
    },
  };
}

function loading<T>(load: () => T): T {
  try {
    return load();
  } catch (error) {
    if (!(error instanceof LoadError)) throw error;
    refuse(error.unsupported ? "CUDA_ERROR_NOT_SUPPORTED" : "CUDA_ERROR_INVALID_PTX", error.message);
  }
}

function definitions({ items }: PtxModule): PtxFunction[] {
  return items.filter((item): item is PtxFunction => item.kind === "function" && item.body !== undefined);
}

function mayLoadPointer(statement: Statement): boolean {
  if (statement.kind === "block") return statement.body.some(mayLoadPointer);
  if (statement.kind !== "instruction" || statement.inserted) return false;
  const { opcode, modifiers } = statement;
  const wide = modifiers.some((modifier) => /^[bsu](64|128)$/.test(modifier));
  return (
    wide &&
    ["ld", "ldu", "atom"].includes(opcode) &&
    !modifiers.some((modifier) => modifier.startsWith("param"))
  );
}
