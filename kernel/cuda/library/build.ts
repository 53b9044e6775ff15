import {
  type BuildOptions,
  buildShared,
  copyOfBuild,
  type HostBuild,
  type HostSource,
} from "../../compiler/index.ts";
import { TrackedLibrary, unserved, withoutComments } from "../../cudart/index.ts";
import { LifetimeError } from "../../ledger/index.ts";
import { session, targetOf } from "../../runtime/index.ts";
import { SetupError } from "../../toolchain/index.ts";
import type { LibraryFunction } from "./arguments.ts";
import { parsePrototype } from "./prototype.ts";
import { trackedFunction } from "./tracked.ts";

export interface BuiltLibrary {
  functions: Record<string, LibraryFunction>;
  /** The texts that it was built from, by name. */
  files: Record<string, string>;
  /** Runs its static destructors, and releases what it holds. */
  dispose(): void;
}

/** How often each build has been loaded. */
const loads = new Map<string, number>();

/** The head of each function that the object exports, from its definition. Kernels are left out. */
function prototypesOf({ exports, files }: HostBuild): [name: string, prototype: string][] {
  const code = Object.values(files).map(withoutComments).join("\n");
  return exports.flatMap((name): [string, string][] => {
    const definition = new RegExp(
      `\\b${name}\\s*\\(((?:[^()]|\\([^()]*\\))*)\\)\\s*(?:noexcept\\s*)?(?:try\\s*)?\\{`,
    ).exec(code);
    if (!definition || name === "main") return [];
    const result = code.slice(0, definition.index).split(/[;{}]/).at(-1) as string;
    return /\b__global__\b/.test(result) ? [] : [[name, `${result.trim()} ${name}(${definition[1]})`]];
  });
}

function load(name: string, build: HostBuild): BuiltLibrary {
  const cell = session.execution.count;
  const number = loads.get(build.path) ?? 0;
  loads.set(build.path, number + 1);
  const library = new TrackedLibrary(build, copyOfBuild(build.path, number), { cell, library: name });
  let disposedIn: number | undefined;
  // A function that cannot be called is no reason to refuse the others.
  const lazily = (member: string, prototype: string): LibraryFunction => {
    let bound: LibraryFunction | undefined;
    return (...args) => {
      if (disposedIn !== undefined)
        throw new LifetimeError(
          `\`${member}\` is from a build of \`${name}\` that cell ${disposedIn} replaced`,
          cell,
          disposedIn,
        );
      bound ??= trackedFunction(library, parsePrototype(prototype));
      return bound(...args);
    };
  };
  return {
    functions: Object.fromEntries(
      prototypesOf(build).map(([member, prototype]) => [member, lazily(member, prototype)]),
    ),
    files: build.files,
    dispose() {
      disposedIn = session.execution.count;
      library.dispose();
    },
  };
}

/** Builds a library from source, and gives a function that loads it with fresh variables. */
export async function buildLibrary(
  name: string,
  source: HostSource,
  options: BuildOptions,
): Promise<() => BuiltLibrary> {
  const device = session.device();
  const build = await buildShared(source, targetOf(device), options);
  for (const warning of build.warnings) options.notice?.(warning);
  const obstacle = unserved(build, device.ledger.driver.simulated);
  if (!obstacle) return () => load(name, build);
  const remedy = "On a GPU, build it with nvcc in a %%bash cell, and use cuda.loadLibrary.";
  throw new SetupError(
    `\`${name}\` uses ${obstacle}, which Warpbook cannot serve on ${device.name}\n  ${remedy}`,
  );
}
