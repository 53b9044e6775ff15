// The labs in C++. Every expectation holds on both devices.
import { testLab } from "./lab-suite.ts";
import { WRONG_PROGRAMS } from "./wrong-answers.ts";

const EXPECTED = {
  "09-a-first-program": {
    warnings: { "squares-try": /the launch of `fill` .* failed/ },
    handoutSays: {
      add: /launched no kernel/,
      "failed-launch": /status 0, and should end with 1.*cudaGetLastError/,
      "failed-allocation": /Check what cudaMalloc returns/,
      "two-copies": /Copies: 20, and the limit is 2.*swap the pointers/s,
    },
  },
  "10-five-bugs": {
    handoutSays: {
      differences: /differencesKernel read outside `d_in`.*Hint: Which elements/s,
      negate: /Line 76 .* 225 of 300 lines differ.*Hint: What share/s,
      evens: /read `d_count` on the host/,
      mirror: /race on `held`.*Hint: Thread 0/s,
      totals: /9 allocations .* never freed.*Hint: Count the calls/s,
    },
  },
  "11-pinned-memory-and-streams": {
    warnings: { example: /the copy and the host have a race on `result`/ },
    handoutSays: {
      queued: /does not use pinned memory/,
      "hand-over": /race on `d_values`.*Hint: Record an event/s,
    },
  },
};

for (const [name, wrongAnswers] of Object.entries(WRONG_PROGRAMS))
  testLab(name, wrongAnswers, EXPECTED[name]);
