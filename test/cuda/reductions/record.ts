// Records a GPU's sums, to which the tests hold every device.
import { writeFileSync } from "node:fs";
import * as cuda from "../../../kernel/index.ts";
import { FIXTURE, results } from "./cases.ts";

cuda.setDevice("gpu");
writeFileSync(FIXTURE, `${JSON.stringify({ device: cuda.device().name, sums: results() }, null, 2)}\n`);
