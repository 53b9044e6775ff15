// The process of one program.
import { readSync, writeFileSync } from "node:fs";
import { stateOfMap } from "../../runtime/index.ts";
import { messageOf } from "../../support/format.ts";
import { glue } from "../glue/glue.ts";
import { runtime as theRuntime } from "../runtime.ts";
import { execute } from "./execute.ts";
import { CHANNEL, type Message, type Request } from "./messages.ts";

function readRequest(): Request {
  const chunks: Buffer[] = [];
  do {
    const chunk = Buffer.allocUnsafe(2 ** 18);
    chunks.push(chunk.subarray(0, readSync(CHANNEL, chunk)));
  } while (chunks[chunks.length - 1].length > 0 && !chunks[chunks.length - 1].includes("\n"));
  return JSON.parse(Buffer.concat(chunks).toString());
}

function send(message: Message): void {
  writeFileSync(CHANNEL, `${JSON.stringify(message)}\n`);
}

const request = readRequest();
const runtime = theRuntime();
const { session } = runtime;
Object.assign(session.settings, { checks: request.checks, releaseAtExit: false });
session.execution = { count: 0, digest: "", cursor: runtime.cursor };
session.hooks.notice = (notice) => send({ notice });
runtime.faults.onChange = ({ message, faults, picture }) =>
  send({ fault: { message, faults, map: picture && stateOfMap(picture) } });

try {
  if (request.profile) session.simulate(request.profile);
  else session.setDevice("gpu");
  send({ outcome: execute(runtime, request) });
} catch (error) {
  send({ outcome: { status: 1, problem: `The program could not be run: ${messageOf(error)}`, leaks: [] } });
}
// The program's threads may still be running, and its destructors have run already.
glue().quit(0);
