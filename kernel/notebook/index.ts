export { Conditions } from "./exercises/conditions.ts";
export { type ExerciseOptions, exercise } from "./exercises/exercise.ts";
export { ExerciseResult } from "./exercises/result.ts";
export { lastError } from "./last-error.ts";
