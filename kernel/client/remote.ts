import { setTimeout as sleep } from "node:timers/promises";
import { type Kernel, KernelAPI, KernelConnection, ServerConnection } from "@jupyterlab/services";
import type { Json } from "../protocol/index.ts";
import { messageOf } from "../support/format.ts";
import { KERNELSPEC } from "../support/kernelspec.ts";
import { InputError, KernelLostError } from "./errors.ts";
import { findServer, type ServerAddress } from "./hub.ts";
import { type ExecuteContent, greeted, type KernelClient, type OutputListener, within } from "./kernel.ts";

const SHUTDOWN_MS = 30_000;
const DELETE = { attempts: 20, pauseMs: 500 };

/**
 * The library reconnects when the server restarts a dead kernel, and disposing of it then rejects a promise
 * that nobody can catch. A run has no use for the new kernel.
 */
class OneConnection extends KernelConnection {
  override async reconnect(): Promise<void> {}
}

/** A Jupyter kernel that a Jupyter Server starts for us. */
export class RemoteKernel implements KernelClient {
  languageInfo: Json = {};
  readonly #connection: Kernel.IKernelConnection;
  /** Says why no more replies will come. */
  readonly #lost: Promise<KernelLostError>;

  static async start(address: ServerAddress, signal?: AbortSignal): Promise<RemoteKernel> {
    // The library reports each connection there, which would land among the notebook's output.
    console.debug = () => {};
    const found = await findServer(address, KERNELSPEC.name, signal);
    const serverSettings = ServerConnection.makeSettings({
      ...found,
      WebSocket: authorizedSocket(found.token),
      appendToken: false,
    });
    const model = await KernelAPI.startNew({ name: KERNELSPEC.name }, serverSettings).catch(
      (error: unknown) => {
        throw new InputError(`${found.baseUrl} could not start the kernel: ${messageOf(error)}`);
      },
    );
    const kernel = new RemoteKernel(new OneConnection({ model, serverSettings, handleComms: false }));
    const info = kernel.#whileAlive(kernel.#connection.info);
    kernel.languageInfo = await greeted(kernel, `The kernel on ${found.baseUrl}`, info);
    return kernel;
  }

  private constructor(connection: Kernel.IKernelConnection) {
    this.#connection = connection;
    this.#lost = new Promise((resolve) => {
      const lose = (why: string): void => resolve(new KernelLostError(why));
      connection.statusChanged.connect((_sender, status) => {
        if (status === "dead" || status.endsWith("restarting"))
          lose("The Jupyter kernel on the server ended.");
      });
      // Messages that were on their way are gone, so a reconnection could wait for a reply for ever.
      connection.connectionStatusChanged.connect((_sender, status) => {
        if (status !== "connected") lose("The connection to the server was lost.");
      });
    });
  }

  async execute(request: ExecuteContent, metadata: Json, listener: OutputListener): Promise<Json> {
    const run = async (): Promise<Json> => {
      const future = this.#connection.requestExecute(request, false, JSON.parse(JSON.stringify(metadata)));
      future.onIOPub = ({ header, content }) => listener(header.msg_type, content as Json);
      return { ...(await future.done).content };
    };
    return this.#whileAlive(
      run().catch((error: unknown) => {
        throw new KernelLostError(`The Jupyter kernel on the server ended: ${messageOf(error)}`);
      }),
    );
  }

  interrupt(): void {
    // Whoever interrupts waits for the cell to end, and gives up if it does not.
    this.#connection.interrupt().catch(() => {});
  }

  async shutdown(): Promise<void> {
    const { id, serverSettings } = this.#connection;
    this.#connection.dispose();
    const ended = deleteKernel(id, serverSettings);
    if (!(await within(SHUTDOWN_MS, ended)))
      console.warn(`The kernel ${id} may still be running on the server.`);
  }

  async #whileAlive<Value>(work: Promise<Value>): Promise<Value> {
    const first = await Promise.race([work, this.#lost]);
    if (first instanceof KernelLostError) throw first;
    return first;
  }
}

/** Says whether it worked. A server refuses while it is restarting a kernel that died, so it is asked again. */
async function deleteKernel(id: string, settings: ServerConnection.ISettings): Promise<boolean> {
  for (let attempt = 0; attempt < DELETE.attempts; attempt++) {
    try {
      await KernelAPI.shutdownKernel(id, settings);
      return true;
    } catch (error) {
      if (!(error instanceof ServerConnection.ResponseError) || error.response.status !== 500) break;
      await sleep(DELETE.pauseMs);
    }
  }
  return false;
}

/** Sends the token in a header. In the URL, where the library would put it, proxies log it. */
function authorizedSocket(token: string): typeof WebSocket {
  type WithOptions = new (url: string, protocols: string[], options: object) => object;
  const Socket = ServerConnection.makeSettings().WebSocket as unknown as WithOptions;
  return class extends Socket {
    constructor(url: string, protocols: string[]) {
      super(url, protocols, { headers: token ? { Authorization: `token ${token}` } : {} });
    }
  } as unknown as typeof WebSocket;
}
