// A front end's debugger, over the test client.
import { afterEach, beforeEach } from "vitest";

export class DebugClient {
  #sequence = 0;
  #seenStops = 0;

  constructor(client) {
    this.client = client;
  }

  /** The whole response. */
  send(command, args = {}) {
    const request = { type: "request", seq: ++this.#sequence, command, arguments: args };
    return this.client.ask("debug_request", request, { channel: "control" });
  }

  /** The body of a request that must succeed. */
  async ask(command, args) {
    const { success, message, body } = await this.send(command, args);
    if (!success) throw new Error(message);
    return body;
  }

  events(name) {
    return this.client.broadcasts
      .filter(({ header, content }) => header.msg_type === "debug_event" && content.event === name)
      .map(({ content }) => content.body);
  }

  async attach() {
    this.#seenStops = this.events("stopped").length;
    await this.ask("initialize", { clientID: "test" });
    await this.ask("attach");
    return this;
  }

  /** Each breakpoint is a line, or `{ line, condition }`. */
  async breakAt(code, ...lines) {
    const { sourcePath: path } = await this.ask("dumpCell", { code });
    const breakpoints = lines.map((line) => (typeof line === "number" ? { line } : line));
    return { path, ...(await this.ask("setBreakpoints", { source: { path }, breakpoints })) };
  }

  /** Waits for the next stop, and gives its reason, its frames, and their names and lines as `where`. */
  async stopped() {
    const index = this.#seenStops++;
    const event = await this.client.until(() => this.events("stopped")[index]);
    return { ...event, ...(await this.stack()) };
  }

  async stack() {
    const { stackFrames: frames } = await this.ask("stackTrace", { threadId: 1 });
    return { frames, where: frames.map(({ name, line }) => `${name}:${line}`).join(" < ") };
  }

  /** Makes each of these moves, and gives where each one stopped. */
  async walk(...commands) {
    const places = [];
    for (const command of commands) {
      await this.ask(command, { threadId: 1 });
      places.push((await this.stopped()).where);
    }
    return places;
  }

  /** Lets `cell` run to its end, which it must reach without another stop. */
  async finish(cell, command = "continue") {
    await this.ask(command, { threadId: 1 });
    const hasStopped = () => this.events("stopped").length > this.#seenStops;
    await cell.until(() => (cell.isIdle && cell.reply) || hasStopped());
    if (hasStopped()) throw new Error(`It stopped again, at ${(await this.stack()).where}`);
    return cell;
  }

  async scopes(frameId = 1) {
    return (await this.ask("scopes", { frameId })).scopes;
  }

  /** The texts of the parts at the end of a path of names, which starts with a scope of the innermost frame. */
  async values(...names) {
    return this.valuesBelow(await this.scopes(), ...names);
  }

  async valuesBelow(parts, ...names) {
    for (const name of names) {
      const part = parts.find((each) => each.name === name);
      if (!part) throw new Error(`There is no ${name} among ${parts.map((each) => each.name)}`);
      parts = (await this.ask("variables", { variablesReference: part.variablesReference })).variables;
    }
    return Object.fromEntries(parts.map(({ name, value }) => [name, value]));
  }

  async evaluate(expression, frameId = 1) {
    return (await this.ask("evaluate", { expression, frameId, context: "repl" })).result;
  }
}

/** A debugger that is attached to `kernel` for each test. */
export function useDebugger(kernel) {
  const debug = new DebugClient(kernel);
  beforeEach(() => debug.attach());
  afterEach(() => debug.ask("disconnect"));
  return debug;
}
