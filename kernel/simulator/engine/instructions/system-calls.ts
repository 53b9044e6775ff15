// The functions that a driver supplies to device code.
import { CONTROL } from "../layout.ts";
import { type Machine, ThreadFault } from "../run/machine.ts";
import { formatPrintf } from "../run/printf.ts";
import { U32, U64, type ValueType } from "../translate/types.ts";
import type { CodePosition } from "../types.ts";

interface Caller {
  machine: Machine;
  thread: number;
  position: CodePosition;
}

interface SystemCall {
  params: ValueType[];
  result: ValueType;
  /** It returns only in debug code, where the other threads go on. */
  endsThread?: boolean;
  run(caller: Caller, ...args: bigint[]): number | bigint;
}

function offsetAt({ machine, thread, position }: Caller, address: bigint): number {
  const offset = machine.resolve(address, thread);
  if (offset !== undefined) return offset;
  const message = `a read at generic address 0x${address.toString(16)}, where there is no memory`;
  throw new ThreadFault("illegal-address", message, position, thread);
}

function stringAt(caller: Caller, address: bigint): Buffer {
  return caller.machine.bytesUntilZero(offsetAt(caller, address));
}

export const SYSTEM_CALLS: Record<string, SystemCall> = {
  vprintf: {
    params: [U64, U64],
    result: U32,
    run(caller, format, args) {
      if (format === 0n) return -1;
      const { machine, thread } = caller;
      const { text, count } = formatPrintf(stringAt(caller, format), {
        bytes: (offset, size) =>
          Buffer.from(machine.memory.buffer, offsetAt(caller, args + BigInt(offset)), size),
        string(address) {
          const offset = machine.resolve(address, thread);
          return offset === undefined ? undefined : machine.bytesUntilZero(offset);
        },
      });
      machine.host.print(text, "stdout");
      return count;
    },
  },
  malloc: {
    params: [U64],
    result: U64,
    run: ({ machine }, bytes) => machine.host.heap().malloc(Number(bytes)),
  },
  free: {
    params: [U64],
    result: U32,
    run({ machine, thread, position }, address) {
      if (address === 0n || machine.host.heap().free(address)) return 0;
      const message = `\`free\` of 0x${address.toString(16)}, which is not a live result of \`malloc\``;
      throw new ThreadFault("illegal-address", message, position, thread);
    },
  },
  __assertfail: {
    // The last is the size of a character, which is always 1.
    params: [U64, U64, U32, U64, U64],
    result: U32,
    endsThread: true,
    run(caller, condition, file, line, inFunction) {
      const { machine, thread, position } = caller;
      const where = `${stringAt(caller, file)}:${line}: ${stringAt(caller, inFunction)}`;
      const who = `block: [${machine.triple(CONTROL.blockIndex)}], thread: [${machine.threadIndex(thread)}]`;
      const message = `Assertion \`${stringAt(caller, condition)}\` failed`;
      machine.host.print(`${where}: ${who} ${message}.\n`, "stderr");
      if (!machine.probe) throw new ThreadFault("assert", message, position, thread);
      machine.probe.fail(thread, "assert", message);
      return 0;
    },
  },
};
