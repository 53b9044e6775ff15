import { type Kernel, KernelMessage } from "@jupyterlab/services";
import { Signal } from "@lumino/signaling";
import type { MapModel } from "../../../kernel/pictures/map/model.ts";
import {
  type MapAnswer,
  type MapQuestion,
  PANEL_TARGET,
  type PanelState,
} from "../../../kernel/pictures/panel.ts";
import { type Host, kernelOf } from "./host.ts";

/**
 * All pages share one comm, and never close it. So a page that is loaded while a cell runs hears the runner at
 * once, though its own requests have to wait for that cell.
 */
const COMM_ID = "warpbook-panel";

const LOST: Kernel.Status[] = ["restarting", "autorestarting", "terminating", "dead"];

const storageKey = (kernel: Kernel.IKernelConnection): string => `warpbook:panel:${kernel.id}`;

function dataOf(message: KernelMessage.IMessage): unknown {
  const isOurs = KernelMessage.isCommMsgMsg(message) && message.content.comm_id === COMM_ID;
  return isOurs ? message.content.data : undefined;
}

/** What a notebook's or a console's Jupyter kernel holds. The comm is opened again whenever it is lost. */
export class Link {
  readonly changed = new Signal<Link, void>(this);
  readonly host: Host;
  /** `unknown` until the Jupyter kernel has said what it is, which a busy one cannot. */
  kind: "warpbook" | "other" | "unknown" = "other";
  state: PanelState | undefined;
  #isOpen = false;

  constructor(host: Host) {
    this.host = host;
    const session = host.sessionContext;
    session.kernelChanged.connect(this.#identify, this);
    session.statusChanged.connect(this.#onStatus, this);
    session.connectionStatusChanged.connect(this.#open, this);
    session.iopubMessage.connect(this.#hear, this);
    host.title.changed.connect(() => this.changed.emit(), this);
    const save = (): void => {
      const kernel = kernelOf(host);
      if (kernel && this.state) sessionStorage.setItem(storageKey(kernel), JSON.stringify(this.state));
    };
    window.addEventListener("pagehide", save);
    host.disposed.connect(() => {
      window.removeEventListener("pagehide", save);
      this.kind = "other";
      this.#forget();
      Signal.clearData(this);
    });
    this.#identify();
  }

  /** Undefined if that map is forgotten, or the runner is gone. The answer waits for any running cell. */
  async ask(question: MapQuestion): Promise<MapModel | undefined> {
    const kernel = kernelOf(this.host);
    if (!kernel || !this.state) return undefined;
    this.#open();
    const request = this.#send(kernel, "comm_msg", { data: question });
    let map: MapModel | undefined;
    request.onIOPub = (message) => {
      map ??= (dataOf(message) as Partial<MapAnswer> | undefined)?.answer;
    };
    // It is rejected if the Jupyter kernel restarts first.
    await request.done.catch(() => {});
    return map;
  }

  /** Not through an `IComm`, which a console that shares a notebook's Jupyter kernel may not have. */
  #send(
    kernel: Kernel.IKernelConnection,
    msgType: "comm_open" | "comm_msg",
    fields: object,
  ): Kernel.IShellFuture {
    const message = {
      msgType,
      channel: "shell",
      session: kernel.clientId,
      content: { comm_id: COMM_ID, ...fields },
    };
    return kernel.sendShellMessage(
      KernelMessage.createMessage(message as KernelMessage.IOptions<KernelMessage.ICommMsgMsg<"shell">>),
    );
  }

  #identify(): void {
    const kernel = kernelOf(this.host);
    this.kind = kernel ? "unknown" : "other";
    this.#forget();
    if (!kernel) return;
    // What this tab knew before it was loaded again. A console on the same Jupyter kernel needs it too.
    const saved = sessionStorage.getItem(storageKey(kernel));
    if (saved) this.#take(JSON.parse(saved));
    // A kernelspec can have any name, so ask the kernel itself. One that dies first is simply not ours.
    kernel.info.then(
      ({ implementation }) => {
        if (kernel !== kernelOf(this.host)) return;
        this.kind = implementation === "warpbook" ? "warpbook" : "other";
        this.changed.emit();
        this.#open();
      },
      () => {},
    );
  }

  #onStatus(_: unknown, status: Kernel.Status): void {
    const kernel = kernelOf(this.host);
    // Once the cell is over, the runner can be asked.
    if (kernel && (status === "idle" || LOST.includes(status))) sessionStorage.removeItem(storageKey(kernel));
    if (LOST.includes(status)) this.#forget();
    else if (status === "idle") this.#open();
  }

  #open(): void {
    const kernel = kernelOf(this.host);
    if (this.kind !== "warpbook" || this.#isOpen) return;
    if (kernel?.connectionStatus !== "connected" || LOST.includes(kernel.status)) return;
    this.#isOpen = true;
    // JupyterLab logs an error when a comm that it does not know of is closed.
    if (kernel.handleComms && !kernel.hasComm(COMM_ID)) kernel.createComm(PANEL_TARGET, COMM_ID);
    this.#send(kernel, "comm_open", { target_name: PANEL_TARGET, data: {} });
  }

  #hear(_: unknown, message: KernelMessage.IMessage): void {
    if (KernelMessage.isCommCloseMsg(message) && message.content.comm_id === COMM_ID) {
      // A comm that never spoke was refused, and would be again. Any other went with its runner.
      if (!this.state) this.kind = "other";
      this.#forget();
    } else this.#take(dataOf(message) as PanelState | undefined);
  }

  #take(state: PanelState | undefined): void {
    if (state?.version !== 2) return;
    this.kind = "warpbook";
    this.state = state;
    this.changed.emit();
  }

  #forget(): void {
    this.#isOpen = false;
    this.state = undefined;
    this.changed.emit();
  }
}
