import { workerData } from "node:worker_threads";
import { SharedCopy } from "./slices.ts";

new SharedCopy(workerData).serve();
