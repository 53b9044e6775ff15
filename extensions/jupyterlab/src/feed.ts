import type { JupyterFrontEnd } from "@jupyterlab/application";
import { Signal } from "@lumino/signaling";
import { type CellMark, goToCell, type Host, hostsIn, isHost } from "./host.ts";
import { Link } from "./link.ts";

/** Follows the notebook or console in front. While an editor or a terminal is, it stays with the last. */
export class Feed {
  /** Another one is in front, or some link has news. */
  readonly changed = new Signal<Feed, void>(this);
  #front: Link | undefined;
  readonly #shell: JupyterFrontEnd.IShell;
  /** A link lasts while another is in front, so that coming back needs no idle kernel. */
  readonly #links = new WeakMap<Host, Link>();

  constructor(shell: JupyterFrontEnd.IShell) {
    this.#shell = shell;
    shell.currentChanged?.connect(() => this.follow());
  }

  get front(): Link | undefined {
    return this.#front?.host.isDisposed ? undefined : this.#front;
  }

  follow(): void {
    const widget = this.#shell.currentWidget;
    if (!isHost(widget)) return;
    this.#front = this.#linkOf(widget);
    this.changed.emit();
  }

  /** The link of the notebook or console that shows an output. A view of one, in a tab of its own, gets the front. */
  around(node: Node): Link | undefined {
    const host = hostsIn(this.#shell).find((each) => each.node.contains(node));
    return host ? this.#linkOf(host) : this.front;
  }

  async goTo(link: Link | undefined, cell: CellMark): Promise<boolean> {
    return link !== undefined && cell.count !== undefined && goToCell(this.#shell, link.host, cell);
  }

  #linkOf(host: Host): Link {
    let link = this.#links.get(host);
    if (!link) {
      link = new Link(host);
      link.changed.connect(() => this.changed.emit());
      this.#links.set(host, link);
    }
    return link;
  }
}
