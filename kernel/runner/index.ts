export type { RanProgram } from "./magics/report/program.ts";
export type {
  CommRequest,
  CompiledModule,
  Done,
  Event,
  Manifest,
  Order,
  Origin,
  PreparedCell,
  Question,
  RanCell,
  Request,
  RunRequest,
  Task,
} from "./messages.ts";
