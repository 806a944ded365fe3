// Writes the streams in this folder, with the reference encoder: npm install meshoptimizer; node encode.mjs
// test_meshopt.py computes the same inputs.
import { writeFileSync } from "node:fs";
import { MeshoptEncoder as encoder } from "meshoptimizer";

await encoder.ready;
const range = (count) => [...Array(count).keys()];
const bytes = (array) => new Uint8Array(array.buffer);
const save = (name, data, count, stride, mode, version = 1) =>
  writeFileSync(
    `${name}.bin`,
    mode ? encoder.encodeGltfBuffer(data, count, stride, mode) : encoder.encodeVertexBufferLevel(data, count, stride, 3, version),
  );

// Columns that suit each way of packing: constant, rare steps, 16-bit ramps, a field of bits, and noise.
const row = (i) => [7, (i >> 3) + (((i * i) % 5) << 8) + (((i * i) % 13) << 16), i * 200 * 65537, ((i * i * 7) % 251) << 13, i * i * 40503];
const words = bytes(Uint32Array.from(range(300).flatMap(row)));
for (const version of [0, 1]) save(`attributes${version}`, words, 300, 20, null, version);

// A grid, a strip in two directions, scattered triangles, and a second mesh that starts again from 0.
const grid = range(40).flatMap((i) => [0, 1, 8, 8, 1, 9].map((step) => i + step));
const strip = range(20).flatMap((i) => (i % 2 ? [i + 1, i, i + 2] : [i, i + 1, i + 2]));
const corners = [...strip, ...grid, ...strip.map((i) => 900 - i), ...range(90).map((i) => (i * i * 31) % 60001), ...range(30)];
save("triangles", bytes(Uint32Array.from(corners)), corners.length, 4, "TRIANGLES");
save("indices", bytes(Uint32Array.from(corners)), corners.length, 4, "INDICES");

const waves = range(40).map((i) => [1, 2, 3, 5].map((k) => Math.sin(k * i + k)));
const unit = (width) => Float32Array.from(waves.flatMap((v) => v.map((x, axis) => (axis < width ? x / Math.hypot(...v.slice(0, width)) : 1))));
const colors = Float32Array.from(waves.flat().map(Math.abs));
save("octahedral4", encoder.encodeFilterOct(unit(3), 40, 4, 8), 40, 4);
save("octahedral8", encoder.encodeFilterOct(unit(3), 40, 8, 12), 40, 8);
save("quaternion8", encoder.encodeFilterQuat(unit(4), 40, 8, 12), 40, 8);
save("exponential16", encoder.encodeFilterExp(Float32Array.from(waves.flat()), 40, 16, 15), 40, 16);
save("color4", encoder.encodeFilterColor(colors, 40, 4, 8), 40, 4);
save("color8", encoder.encodeFilterColor(colors, 40, 8, 12), 40, 8);
