import * as cuda from "../../index.ts";
import { session } from "../../runtime/index.ts";
import { preferences } from "../cells/execution.ts";
import { send } from "../process/pipes.ts";
import { type LineMagic, refuseArguments, UsageError, unquoted } from "./magic.ts";

/** Has the supervisor repeat a magic in any runner that replaces this one. */
function remember(name: string, args: string): void {
  send({ type: "setting", name, args });
}

export const deviceMagic: LineMagic = ({ args, cell }) => {
  if (args !== "") {
    cuda.setDevice(unquoted(args));
    remember("device", args);
  }
  const { name, simulated } = cuda.device();
  cell.notice(
    `Device: ${name}${simulated && !/simulated/i.test(name) ? " (simulated)" : ""}, chosen as ${session.choice}`,
  );
};

function toggle(name: string, get: () => boolean, set: (on: boolean) => void): LineMagic {
  return ({ args, cell }) => {
    const choice = args.toLowerCase();
    if (choice === "") return cell.notice(`%${name} is ${get() ? "on" : "off"}`);
    if (choice !== "on" && choice !== "off") throw new UsageError(`%${name} takes on or off, not "${args}".`);
    set(choice === "on");
    remember(name, choice);
  };
}

export const checksMagic: LineMagic = toggle("checks", () => session.settings.checks, cuda.setChecks);

export const summaryMagic: LineMagic = toggle(
  "summary",
  () => preferences.summary,
  (on) => {
    preferences.summary = on;
  },
);

export const resetMagic: LineMagic = ({ args }) => {
  // Habit from IPython, where -f skips a question that is not asked here.
  refuseArguments("%reset", args === "-f" ? "" : args);
  cuda.reset();
};
