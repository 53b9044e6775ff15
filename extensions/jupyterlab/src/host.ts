// Notebooks and consoles: the widgets that run cells.
import type { JupyterFrontEnd } from "@jupyterlab/application";
import type { NotebookPanel } from "@jupyterlab/notebook";
import type { Kernel } from "@jupyterlab/services";
import type { Widget } from "@lumino/widgets";

type Cell = NotebookPanel["content"]["widgets"][number];

interface ConsolePanel extends Widget, Pick<NotebookPanel, "sessionContext"> {
  console: { cells: Iterable<Cell> };
}

export type Host = NotebookPanel | ConsolePanel;

export function isHost(widget: Widget | null): widget is Host {
  return ["jp-NotebookPanel", "jp-ConsolePanel"].some((name) => widget?.hasClass(name));
}

export function hostsIn(shell: JupyterFrontEnd.IShell): Host[] {
  return [...shell.widgets("main")].filter(isHost);
}

export function kernelOf(host: Host): Kernel.IKernelConnection | undefined {
  return host.sessionContext.session?.kernel ?? undefined;
}

/** The cell that ran as `count`. Its id still finds it after it has moved or run again. */
export interface CellMark {
  count: number | undefined;
  id: string | undefined;
}

export const NO_SUCH_CELL = "The cell that made it is no longer open.";

/** Looks in `home`, and then in whatever shares its Jupyter kernel. */
export async function goToCell(
  shell: JupyterFrontEnd.IShell,
  home: Host,
  { count, id }: CellMark,
): Promise<boolean> {
  const isWanted = ({ model }: Cell): boolean =>
    id === undefined ? "executionCount" in model && model.executionCount === count : model.id === id;
  const kernel = kernelOf(home);
  const sharing = hostsIn(shell).filter((host) => kernel && kernelOf(host)?.id === kernel.id);
  for (const host of [home, ...sharing]) {
    const cells = [...("console" in host ? host.console.cells : host.content.widgets)];
    const index = cells.findIndex(isWanted);
    if (index < 0) continue;
    shell.activateById(host.id);
    if ("console" in host) {
      cells[index].node.scrollIntoView({ block: "center" });
    } else {
      host.content.deselectAll();
      host.content.activeCellIndex = index;
      await host.content.scrollToItem(index, "center");
    }
    return true;
  }
  return false;
}
