// The libraries that `%%cuda --library` cells have loaded. Native code holds their resources, so no collection frees them.
import type { Cell } from "../../cells/cell.ts";

interface Loaded {
  name: string;
  cellId: string | undefined;
  dispose(): void;
}

const loaded = new Set<Loaded>();

export function keepLibrary(name: string, cell: Cell, library: { dispose(): void }): void {
  loaded.add({ name, cellId: cell.id, dispose: () => library.dispose() });
}

/** Disposes of the library that has this name, and of the one that this cell loaded when it last ran. */
export function releaseLibraries(name: string, cell: Cell): void {
  for (const library of loaded) {
    if (library.name !== name && (cell.id === undefined || library.cellId !== cell.id)) continue;
    loaded.delete(library);
    library.dispose();
  }
}
