// The process of one program.
import { warmUpDriver } from "../../driver/index.ts";
import { readRequest } from "./messages.ts";

const request = readRequest();
const { imports } = request.build;
const usesGpu = !request.profile && imports.some((name) => /^_*cuda(Malloc|Launch)/.test(name));
// A program may set the driver's variables before its first call.
const warming = usesGpu && !imports.some((name) => /^(set|put)env$/.test(name)) ? warmUpDriver() : undefined;
const { serveRequest } = await import("./execute.ts");
serveRequest(request, await warming);
