// Real JupyterLab on loopback, started by `warpbook lab`, and headless Chromium to look at it.
// Its settings and workspaces are private, and it asks the network for nothing.
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { chromium as playwright } from "playwright-core";
import { packageRoot } from "../../kernel/support/paths.ts";
import { notebookOf } from "./notebooks.ts";
import { chromium, pythonTools } from "./tools.ts";

const CONFIG = {
  LabApp: {
    expose_app_in_browser: true,
    news_url: null,
    check_for_updates_class: "jupyterlab.NeverCheckForUpdate",
    extension_manager: "readonly",
  },
};

const SETTINGS = {
  "apputils-extension/notification": { fetchNews: "false" },
  // Every cell stays in the page, so that outputs can be found without scrolling.
  "notebook-extension/tracker": { windowingMode: "none" },
};

function writeJson(path, value) {
  fs.mkdirSync(join(path, ".."), { recursive: true });
  fs.writeFileSync(path, JSON.stringify(value));
}

/** A notebook as JupyterLab saves one: with a kernel, and an id for each cell. */
export function labNotebook(cells, kernel = "warpbook") {
  const metadata = { kernelspec: { name: kernel, display_name: kernel } };
  const notebook = notebookOf(cells, { metadata, nbformat_minor: 5 });
  return { ...notebook, cells: notebook.cells.map((cell, index) => ({ id: `cell-${index}`, ...cell })) };
}

function linkFrom(server) {
  let printed = "";
  return new Promise((resolve, reject) => {
    for (const stream of [server.stdout, server.stderr]) {
      stream.setEncoding("utf8").on("data", (text) => {
        printed += text;
        const link = /Warpbook is at (\S+)\n/.exec(printed);
        if (link) resolve(link[1]);
      });
    }
    server.on("exit", () => reject(new Error(`JupyterLab did not start:\n${printed}`)));
  });
}

export class Lab {
  /** What the page has logged as an error, or thrown. */
  errors = [];

  /** `notebooks` are by file name; `view` has Playwright's options for a page. */
  async start(notebooks, view) {
    this.home = fs.mkdtempSync(join(tmpdir(), "warpbook-browser-"));
    const [config, folder] = ["config", "notebooks"].map((name) => join(this.home, name));
    writeJson(join(config, "jupyter_lab_config.json"), CONFIG);
    for (const [plugin, settings] of Object.entries(SETTINGS)) {
      writeJson(join(config, `lab/user-settings/@jupyterlab/${plugin}.jupyterlab-settings`), settings);
    }
    for (const [name, notebook] of Object.entries(notebooks)) writeJson(join(folder, name), notebook);
    const env = {
      ...process.env,
      PATH: (await pythonTools()) + delimiter + process.env.PATH,
      JUPYTER_CONFIG_DIR: config,
      JUPYTER_DATA_DIR: join(this.home, "data"),
    };
    const command = [join(packageRoot, "bin/warpbook.js"), "lab", folder, "--no-browser", "--port", "0"];
    this.server = spawn(process.execPath, command, { env });
    const link = linkFrom(this.server);
    this.browser = await playwright.launch({ executablePath: await chromium(), args: ["--disable-gpu"] });
    this.page = await this.browser.newPage(view);
    this.page.setDefaultTimeout(45_000);
    this.page.on("pageerror", (error) => this.errors.push(error.stack));
    this.page.on("console", (message) => message.type() === "error" && this.errors.push(message.text()));
    await this.page.goto(await link);
    await this.ready();
  }

  async ready() {
    await this.page.waitForFunction(() => window.jupyterapp !== undefined);
    await this.page.evaluate(() => window.jupyterapp.restored.then(() => {}));
    await this.page.locator("#jupyterlab-splash").waitFor({ state: "detached" });
  }

  /** Runs one of JupyterLab's commands, to its end. */
  command(id, args = {}) {
    return this.page.evaluate(
      ([id, args]) => window.jupyterapp.commands.execute(id, args).then(() => {}),
      [id, args],
    );
  }

  /** Brings a notebook to the front, and waits until its kernel answers. */
  async open(path) {
    await this.page.evaluate(async (path) => {
      const { sessionContext } = await window.jupyterapp.commands.execute("docmanager:open", { path });
      await sessionContext.ready;
      await sessionContext.session.kernel.info;
    }, path);
    await this.page.waitForFunction(
      (path) => window.jupyterapp.shell.currentWidget?.context?.path === path,
      path,
    );
  }

  /** Starts a cell of the notebook in front, without waiting for its end. */
  startCell(index) {
    return this.page.evaluate((index) => {
      window.jupyterapp.shell.currentWidget.content.activeCellIndex = index;
      window.jupyterapp.commands.execute("notebook:run-cell");
    }, index);
  }

  /** Runs cells of the notebook in front, each to its end. */
  async runCells(...indices) {
    for (const index of indices) {
      await this.page.evaluate((index) => {
        window.jupyterapp.shell.currentWidget.content.activeCellIndex = index;
      }, index);
      await this.command("notebook:run-cell");
    }
  }

  /** Makes an empty file beside the notebooks. */
  write(name) {
    fs.writeFileSync(join(this.home, "notebooks", name), "");
  }

  activeCell() {
    return this.page.evaluate(() => window.jupyterapp.shell.currentWidget.content.activeCellIndex);
  }

  restartKernel() {
    return this.page.evaluate(() => window.jupyterapp.shell.currentWidget.sessionContext.restartKernel());
  }

  /** What matches in the side panel. */
  panel(selector = "") {
    return this.page.locator(`.wb-panel ${selector}`);
  }

  /** The titles of the panel's rows. */
  listed() {
    return this.panel(".wb-allocation .wb-name").allTextContents();
  }

  /** The cells of the notebook in front. */
  get cells() {
    return this.page.locator(".jp-NotebookPanel:not(.lm-mod-hidden) .jp-Notebook .jp-Cell");
  }

  async stop() {
    await this.browser?.close();
    if (this.server?.kill()) await once(this.server, "exit");
    if (this.home) fs.rmSync(this.home, { recursive: true, force: true });
  }
}
