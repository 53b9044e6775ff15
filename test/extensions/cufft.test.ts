import { expect, test } from "vitest";
import { fft, ifft, irfft, rfft } from "../../extensions/cufft/index.ts";
import * as cuda from "../../kernel/index.ts";
import { useCuda } from "../support/cuda.ts";

useCuda();

/** The transform by its definition, one axis at a time, on interleaved values. */
function reference(values, shape, dimensions) {
  let [data, step] = [Float64Array.from(values), 1];
  for (const n of shape.slice(-dimensions).reverse()) {
    const next = new Float64Array(data.length);
    for (let at = 0; at < data.length / 2; at++) {
      const k = Math.floor(at / step) % n;
      for (let j = 0; j < n; j++) {
        const [from, angle] = [2 * (at + (j - k) * step), (-2 * Math.PI * j * k) / n];
        next[2 * at] += data[from] * Math.cos(angle) - data[from + 1] * Math.sin(angle);
        next[2 * at + 1] += data[from] * Math.sin(angle) + data[from + 1] * Math.cos(angle);
      }
    }
    [data, step] = [next, step * n];
  }
  return data;
}

function expectNear(array, expected) {
  const actual = array.toHost();
  expect(actual.length).toBe(expected.length);
  const worst = Math.max(...actual.map((value, i) => Math.abs(value - expected[i])));
  expect(worst).toBeLessThan(actual instanceof Float64Array ? 1e-10 : 1e-3);
}

const SHAPE = [2, 4, 6, 5];
const cases = (dtypes) => dtypes.flatMap((dtype) => [1, 2, 3].map((dimensions) => [dtype, dimensions]));

test.each(cases(["complex64", "complex128"]))(
  "fft of %s in %i-D matches the host, and ifft undoes it",
  (dtype, dimensions) => {
    cuda.scope(() => {
      const x = cuda.random(dtype, SHAPE);
      const spectrum = fft(x, { dimensions });
      expectNear(spectrum, reference(x.toHost(), SHAPE, dimensions));
      expectNear(ifft(spectrum, { dimensions, stream: cuda.createStream() }), x.toHost());
    });
  },
);

test.each(cases(["float32", "float64"]))(
  "rfft of %s in %i-D matches the host, and irfft keeps its input",
  (dtype, dimensions) => {
    cuda.scope(() => {
      const x = cuda.random(dtype, SHAPE);
      const whole = reference(
        [...x.toHost()].flatMap((value) => [value, 0]),
        SHAPE,
        dimensions,
      );
      const half = whole.filter((_, i) => (i >> 1) % 5 < 3);
      const spectrum = rfft(x, { dimensions });
      expect(spectrum.shape).toEqual([2, 4, 6, 3]);
      expectNear(irfft(spectrum, { dimensions, length: 5 }), x.toHost());
      expectNear(spectrum, half);
    });
  },
);

test("case C: a batched 3-D transform runs in place on mapped memory", () => {
  using context = cuda.createContext({ flags: ["mapHost"] });
  const shape = [3, 8, 8, 8];
  const volume = context
    .pinned("complex64", shape, { mapped: true })
    .copyFrom(context.random("complex64", shape));
  const expected = reference(volume.data, shape, 3);
  context.run(() => fft(volume, { dimensions: 3, out: volume }));
  expectNear(volume, expected);
});

test("a context keeps a bounded number of plans, and releases them with itself", () => {
  const plans = () => cuda.resources().filter(({ name }) => name?.startsWith("cuFFT plan"));
  const context = cuda.createContext();
  for (let n = 2; n < 14; n++) fft(context.zeros("complex64", n));
  expect(plans()).toHaveLength(8);
  context.dispose();
  expect(plans()).toEqual([]);
});

test("every transform of a long batch is done, in place too", () => {
  cuda.scope(() => {
    const [batch, n] = [1030, 1024];
    const x = cuda.zeros("complex64", [batch, n]);
    x.subarray((batch - 1) * n).fill(2);
    x.subarray(0, n).fill(1);
    const spectra = fft(x, { out: x }).toHost();
    expect([spectra[0], spectra[2 * (batch - 1) * n]]).toEqual([n, 2 * n]);
    expect(spectra.filter((part) => Math.abs(part) > 1e-3)).toHaveLength(2);
  });
});
