// Mistakes that students make, for each lab: a piece of the solution, what replaces it, the exercise that
// must then fail, and what its feedback must say.
export const WRONG_ANSWERS = {
  "01-indexing-and-guards": [
    ["Math.ceil(n / blockSize)", "Math.floor(n / blockSize) + 1", "blocks", /gave 5, and should give 4/],
    ["Math.ceil(n / blockSize)", "(n + blockSize - 1) / blockSize", "blocks", /`\/` keeps the fraction/],
    ["Math.ceil(n / blockSize)", "ceil(n / blockSize)", "blocks", /Hint: .* Math\.ceil\(/],
    ["Math.ceil(n / blockSize)", "(int)(n / blockSize)", "blocks", /Hint: .* Math\.trunc\(/],
    ["= a[i] + b[i]", "= a[i] * b[i]", "add", /^(?!.*Hint).*elements differ/s],
    ["column] += ofRow", "column] = ofRow", "outer-sum", /Hint: .* \+= and not =\.$/],
    ["i += stride", "i += n", "grid-stride", /Hint: .* need a loop/],
    ["if (i < n) c[i]", "if (i <= n) c[i]", "add", /KernelFault: add .* outside.*Hint: .* last 24/s],
    ["column < width && row < height", "row * width + column < width * height", "outer-sum", /KernelFault/],
    ["gridDim.x * blockDim.x;", "blockDim.x;", "grid-stride", /race/],
  ],
  "02-contexts-and-lifetimes": [
    ["using uploaded", "const uploaded", "lend", /1 resource leaked/],
    ["return cuda.scope(() => {", "return ((run) => run())(() => {", "ownership", /2 resources leaked/],
    ["const next", "using next", "ownership", /released/],
    ["using own = cuda", "const own = cuda", "contain", /leaked/],
    ["own.run(job)", "job()", "contain", /caller's context/],
  ],
  "03-pinned-memory-and-bandwidth": [
    ["/ seconds / 1e9", "/ seconds / 2 ** 30", "bandwidth", /expected 12.5.*Hint: .* not 2 \*\* 30/s],
    ["offset += piece.length;", "offset += piece.length; target.copyFrom(staging);", "one-copy", /6 copies/],
    ["  stream.synchronize();\n", "", "download", /have a race.*Hint: .* after the wait/s],
    ["copyTo(staging, { stream })", "copyTo(staging)", "download", /It was: copy, wait, meanwhile/],
    ["staging.data.slice()", "staging.data", "download", /actual -1.*Hint: .* Return a copy/s],
    ["using mapped", "const mapped", "mapped", /leaked/],
  ],
  "04-coalescing-and-transpose": [
    ["Math.min(lastSector + 1, 32)", "4 * stride", "sectors", /stride of 32 you say 128/],
    [
      "sum += matrix[row * width + column];\n  sums[column] = sum;",
      "sums[column] += matrix[row * width + column];",
      "column-sums",
      /Global memory transactions/,
    ],
    ["sum += matrix", "sum = matrix", "column-sums", /Hint: .* \+= and not =/],
    ["  __syncthreads();\n", "", "transpose", /race/],
    ["[TILE][TILE + 1]", "[TILE][TILE]", "no-bank-conflicts", /Bank conflicts: 3,968/],
  ],
  "05-tiling-and-races": [
    ["atomicAdd(&counts[values[i]], 1)", "counts[values[i]]++", "histogram", /race/],
    ["sum += tileA", "sum = tileA", "product", /Hint: .* \+= and not =/],
    ["__syncthreads();  // Nobody", "// Nobody", "product", /race/],
    ["tileA[y][k] * tileB[k][x]", "a[row * n + start + k] * tileB[k][x]", "product-traffic", /transactions/],
    ["row < n && start + x < n ? a", "row < n ? a", "product-ragged", /KernelFault/],
  ],
  "06-reductions-and-warps": [
    [
      "if (me < half) partial[me] += partial[me + half];",
      "int step = BLOCK / 2 / half; if (me % (2 * step) == 0) partial[me] += partial[me + step];",
      "tree",
      /Divergent branches/,
    ],
    ["+= partial[me + half]", "= partial[me + half]", "tree", /Hint: .* \+= and not =/],
    [
      "threadIdx.x % 32 == 0) sums",
      "threadIdx.x == 0) sums",
      "warp-sums",
      /6 of 8 elements differ.*Hint: Lane 0/s,
    ],
    ["int best = INT_MIN", "int best = 0", "largest-negative", /actual 0, expected -5/],
  ],
  "07-streams-and-overlap": [
    ["devicePart.copyTo(hostPart, { stream });", "devicePart.copyTo(hostPart);", "pipeline", /host waited/],
    ["end - begin, stream }", "end - begin }", "pipeline", /went to 5 streams/],
    ["Math.ceil(host.length", "Math.floor(host.length", "pipeline-uneven", /1 of 1,000 elements/],
    ["copier.record()", "worker.record()", "hand-over", /record on worker/],
  ],
  "08-textures-and-blur": [
    ['addressMode: "wrap"', 'addressMode: "mirror"', "wallpaper", /should start again/],
    ["x + dx + 0.5f, y + dy + 0.5f", "x + dx, y + dy", "blur", /centres of the texels/],
    ["2 * x + 1.0f, 2 * y + 1.0f", "2 * x + 0.5f, 2 * y + 0.5f", "halve", /differ/],
  ],
  "12-debugging-wrong-answers": [
    ["k * columns + column", "k * rows + column", "stride", /elements differ.*Hint: The stride/s],
    ["k * columns + column", "k * 16 + column", "stride-narrow", /KernelFault/],
    ["mine[start + k] * tile[k]", "mine[k] * tile[k]", "second-tile", /Hint: Compare .* when it is 4/],
    ["* tile[k]", "* tile[start + k]", "second-tile", /Hint: `tile` holds only this tile/],
    ["lane >= offset", "lane > offset", "one-warp", /Hint: At offset 1/],
    ["threadIdx.x % 32", "threadIdx.x", "every-warp", /Hint: .* warp 1/],
  ],
};

// The same for the labs in C++, where each costs a build.
export const WRONG_PROGRAMS = {
  "09-a-first-program": [
    ["add<<<(n + 255) / 256, 256>>>", "add<<<1, n>>>", "add", /launch of `add` .* never asked/],
    [
      "int* d_latest = d_out;\n    d_out = d_in;\n    d_in = d_latest;",
      "smooth<<<2, 256>>>(n, d_in, d_in);",
      "two-copies",
      /race.*Hint: .* different arrays/s,
    ],
  ],
  "10-five-bugs": [
    [
      "held[me] = values[start + me];\n  __syncthreads();",
      "held[me] = values[start + me];\n  __syncwarp();",
      "mirror",
      /race on `held`/,
    ],
  ],
  "11-pinned-memory-and-streams": [
    [
      "  cudaStreamSynchronize(stream);\n",
      "",
      "queued",
      /the copy and the host have a race.*Hint: .* wait for it/s,
    ],
    ["256, 0, streams[chunk]>>>", "256>>>", "pipeline", /launch at line \d+ is given no stream/],
  ],
};
