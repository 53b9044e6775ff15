import { glue } from "../glue/glue.ts";
import { INTEGER_REGISTERS, JOB, SLOT } from "../glue/layout.ts";

const FLOAT_REGISTERS = 8;
const STACK_WORDS = 32;

/** A floating-point argument, which the C ABI passes in registers of its own. */
export interface FloatBits {
  float: bigint;
}

/** A call of a native function. */
export interface Job {
  fn: number;
  args: (number | bigint | FloatBits)[];
  returnsFloat?: boolean;
}

/** So many arguments always fit a job. */
export const MOST_ARGUMENTS: number = INTEGER_REGISTERS + STACK_WORDS;

function writeJob(slot: number, { fn, args, returnsFloat = false }: Job): void {
  const job = glue().words.subarray(slot * SLOT.words + SLOT.job);
  job[JOB.fn] = BigInt(fn);
  job[JOB.returnsFloat] = BigInt(returnsFloat);
  let [integers, floats, stacked] = [0, 0, 0];
  for (const arg of args) {
    if (typeof arg === "object")
      job[floats < FLOAT_REGISTERS ? JOB.floats + floats++ : JOB.stack + stacked++] = arg.float;
    else job[integers < INTEGER_REGISTERS ? JOB.integers + integers++ : JOB.stack + stacked++] = BigInt(arg);
  }
}

/** A thread that runs the user's native code, one job at a time, while Node's own thread serves its calls. */
export class Worker {
  /** The number that its calls carry. */
  readonly id: number = glue().spawn();
  busy = false;
  finishedJobs = 0;
  /** The bits that its last job returned. */
  result = 0n;
  #pthread = 0;
  /** Where it waits for a job. */
  #slot: number | undefined;
  #next: { job: Job; context: bigint } | undefined;

  constructor() {
    if (this.id === 0) throw new Error("The system refused a thread for the C++ code");
  }

  /** `context` is the driver's, for libraries that ask which is current. */
  start(job: Job, context: bigint = 0n): void {
    this.busy = true;
    this.#next = { job, context };
    if (this.#slot !== undefined) this.onReady(this.#slot);
  }

  /** It has begun, or has ended a job. */
  onReady(slot: number): void {
    const { slots, words, answer } = glue();
    const at = slot * SLOT.words;
    const next = this.#next;
    this.#pthread = slots[at + SLOT.args];
    this.#next = undefined;
    this.#slot = next ? undefined : slot;
    if (!next) {
      this.result = words[at + SLOT.job + JOB.result];
      this.finishedJobs += Number(this.busy);
      this.busy = false;
      return;
    }
    writeJob(slot, next.job);
    slots[at + SLOT.result] = 0;
    slots[at + SLOT.context] = Number(next.context);
    answer(slot);
  }

  /** Ends its job where it stands. The thread never runs again. */
  stop(): void {
    if (this.#pthread !== 0) glue().stop(this.#pthread);
  }
}
