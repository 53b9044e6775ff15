import type { ContextResource } from "../../ledger/index.ts";
import { refuse } from "../refusal.ts";
import { Fatbin, type PlacedVariable } from "./fatbin.ts";
import { DeviceFunction } from "./function.ts";
import type { SharedObject } from "./shared-object.ts";

/** The device code that objects have registered. Host code knows each part of it by the address of a stand-in. */
export class Registry {
  readonly #fatbins = new Map<number, Fatbin>();
  readonly #functions = new Map<number, DeviceFunction>();
  readonly #symbols = new Map<number, { fatbin: Fatbin; symbol: string }>();
  #placed: PlacedVariable[] = [];

  /** The wrapper's address is the fatbin's handle. */
  addFatbin(object: SharedObject, wrapper: number): void {
    const placed = (variable: PlacedVariable): void => {
      this.#placed = [...this.#placed.filter(({ module }) => module.alive), variable];
    };
    this.#fatbins.set(wrapper, new Fatbin(object, wrapper, placed));
  }

  fatbin(handle: number): Fatbin {
    return (
      this.#fatbins.get(handle) ?? refuse("InvalidResourceHandle", "its device code was never registered")
    );
  }

  addFunction(handle: number, standIn: number, symbol: string): void {
    // Every file that instantiates a template registers the same stand-in.
    if (!this.#functions.has(standIn))
      this.#functions.set(standIn, new DeviceFunction(this.fatbin(handle), standIn, symbol));
  }

  addVariable(handle: number, standIn: number, symbol: string): void {
    if (!this.#symbols.has(standIn)) this.#symbols.set(standIn, { fatbin: this.fatbin(handle), symbol });
  }

  function(standIn: number): DeviceFunction {
    return (
      this.#functions.get(standIn) ??
      refuse("InvalidDeviceFunction", "what it was given is no __global__ function")
    );
  }

  /** The name of the variable whose stand-in on the host is at this address. */
  symbolAt(standIn: number): string | undefined {
    return this.#symbols.get(standIn)?.symbol;
  }

  /** Host code names a `__managed__` variable by its real address. */
  variable(address: number, context: ContextResource): PlacedVariable | undefined {
    const known = this.#symbols.get(address);
    if (known) return known.fatbin.variable(known.symbol, context);
    const found = this.variableAt(address);
    return found?.managed && found.start === address ? found : undefined;
  }

  /** The loaded variable that holds a byte. */
  variableAt(address: number): PlacedVariable | undefined {
    return this.#placed.find(
      ({ start, bytes, module }) => start <= address && address < start + bytes && module.alive,
    );
  }
}
