import type { Call } from "../call.ts";
import { invalid } from "../refusal.ts";
import type { Worker } from "../server/workers.ts";
import { NODE_TYPE, type Operation } from "./operation.ts";
import type { Stream } from "./streams.ts";

/** A function that runs on the host when the stream's earlier work is over, and before its later work. */
export class HostFunction implements Operation {
  readonly type = NODE_TYPE.host;
  readonly site: Operation["site"];
  readonly fn: number;
  readonly args: number[];
  readonly #runtime: Call["runtime"];

  constructor(call: Call, fn: number, args: number[]) {
    if (fn === 0) invalid("its function is null");
    this.site = call.site;
    this.fn = fn;
    this.args = args;
    this.#runtime = call.runtime;
  }

  gate(stream: Stream): () => boolean {
    const { server, scheduler } = this.#runtime;
    const { ledger } = stream.queue;
    let running: { worker: Worker; job: number } | undefined;
    // After a fault that ruins the process, the function is not called.
    const isDue = (): boolean =>
      ledger.quietly(
        () => [stream, ...stream.peers].every(({ queue }) => scheduler.hasFinished(queue)),
        () => false,
      );
    return () => {
      if (running) return running.worker.finishedJobs > running.job;
      const worker = server.callbacks;
      if (!isDue() || worker.busy) return ledger.poison !== undefined;
      running = { worker, job: worker.finishedJobs };
      worker.start(this);
      return false;
    };
  }
}
