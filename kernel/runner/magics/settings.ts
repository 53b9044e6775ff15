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

function setting(
  name: string,
  choices: string[],
  get: () => string,
  set: (choice: string) => void,
): LineMagic {
  return ({ args, cell }) => {
    const choice = args.toLowerCase();
    if (choice === "") return cell.notice(`%${name} is ${get()}`);
    if (!choices.includes(choice))
      throw new UsageError(
        `%${name} takes ${choices.slice(0, -1).join(", ")} or ${choices.at(-1)}, not "${args}".`,
      );
    set(choice);
    remember(name, choice);
  };
}

export const checksMagic: LineMagic = setting(
  "checks",
  ["on", "off", "strict"],
  () => (session.settings.strict ? "strict" : session.settings.checks ? "on" : "off"),
  (choice) => cuda.setChecks(choice === "strict" ? choice : choice === "on"),
);

export const summaryMagic: LineMagic = setting(
  "summary",
  ["on", "off"],
  () => (preferences.summary ? "on" : "off"),
  (choice) => {
    preferences.summary = choice === "on";
  },
);

export const resetMagic: LineMagic = ({ args }) => {
  // Habit from IPython, where -f skips a question that is not asked here.
  refuseArguments("%reset", args === "-f" ? "" : args);
  cuda.reset();
};
