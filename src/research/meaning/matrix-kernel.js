/** Multiplies rows of floats by a matrix of int8, in one WebAssembly SIMD loop. Plain JavaScript takes several times as long. */

/** Rows at a time. Each has its sums in a register. */
const ROWS = 8;
const MAX_WIDTH = 1_536;
/** The padding keeps the rows out of each other's cache lines. */
const ROW_BYTES = 4 * MAX_WIDTH + 64;
const [INPUT_AT, OUTPUT_AT, FILE_AT] = [0, ROWS * ROW_BYTES, 2 * ROWS * ROW_BYTES];
const PAGE_BYTES = 65_536;

/** @type {(value: number) => number[]} */
const leb128 = (value) => (value < 128 ? [value] : [(value & 127) | 128, ...leb128(value >>> 7)]);
const sized = (/** @type {number[]} */ bytes) => [...leb128(bytes.length), ...bytes];
const simd = (/** @type {number[]} */ ...words) => [0xfd, ...words.flatMap(leb128)];

// The encodings of the WebAssembly specification, section 5, under its names.
const [I32, V128] = [0x7f, 0x7b];
const [loop, end, br_if] = [[0x03, 0x40], [0x0b], [0x0d, 0]];
const i32 = { four: [0x41, 4], add: [0x6a], lt_u: [0x49] };
const f32x4 = { add: simd(228), mul: simd(230), convert_i32x4_s: simd(250) };
const [extend_low_i8x16_s, extend_low_i16x8_s, load32_zero] = [simd(135), simd(167), simd(92, 0, 0)];
const load32_splat = (/** @type {number} */ offset) => simd(9, 0, offset);
const store = (/** @type {number} */ offset) => simd(11, 0, offset);
const get = (/** @type {number} */ local) => [0x20, local];
const set = (/** @type {number} */ local) => [0x21, local];

/** `fourColumns(input, inputEnd, weights, stride, output)` writes four sums for each row. `pages` sizes its memory. */
function moduleBytes(/** @type {number} */ pages) {
  const [input, inputEnd, weights, stride, output, fourWeights, sums] = [0, 1, 2, 3, 4, 5, 6];
  const rows = Array.from({ length: ROWS }, (_, row) => ({ sum: sums + row, offset: row * ROW_BYTES }));
  const body = [
    loop,
    [get(weights), load32_zero, extend_low_i8x16_s, extend_low_i16x8_s, f32x4.convert_i32x4_s, set(fourWeights)],
    rows.map(({ sum, offset }) => [
      get(input),
      load32_splat(offset),
      get(fourWeights),
      f32x4.mul,
      get(sum),
      f32x4.add,
      set(sum),
    ]),
    [get(weights), get(stride), i32.add, set(weights)],
    [get(input), i32.four, i32.add, set(input)],
    [get(input), get(inputEnd), i32.lt_u, br_if],
    end,
    rows.map(({ sum, offset }) => [get(output), get(sum), store(offset)]),
    end,
  ].flat(3);
  const name = (/** @type {string} */ text) => sized([...Buffer.from(text)]);
  const sections = {
    type: [1, ...sized([1, 0x60, ...sized([I32, I32, I32, I32, I32]), 0])],
    function: [3, ...sized([1, 0])],
    memory: [5, ...sized([1, 0, ...leb128(pages)])],
    export: [7, ...sized([2, ...name('fourColumns'), 0, 0, ...name('memory'), 2, 0])],
    code: [10, ...sized([1, ...sized([1, 1 + ROWS, V128, ...body])])],
  };
  return Uint8Array.from([...Buffer.from('\0asm\x01\0\0\0'), ...Object.values(sections).flat()]);
}

/**
 * Returns room for a file, and a function that multiplies by any row-major matrix that lies within it.
 * @param {number} fileBytes
 */
export function kernelFor(fileBytes) {
  // The project's types have no DOM, where WebAssembly is declared.
  const { Instance, Module } = Reflect.get(globalThis, 'WebAssembly');
  /** @type {{ memory: { buffer: ArrayBuffer }, fourColumns(...addresses: number[]): void }} */
  const { memory, fourColumns } = new Instance(new Module(moduleBytes(Math.ceil((FILE_AT + fileBytes) / PAGE_BYTES))))
    .exports;
  const file = new Uint8Array(memory.buffer, FILE_AT, fileBytes);

  /** @type {(rows: Float32Array[], matrix: Uint8Array, columns: number) => Float32Array[]} */
  const multiply = (rows, matrix, columns) => {
    const depth = matrix.length / columns;
    const products = [];
    for (let first = 0; first < rows.length; first += ROWS) {
      const some = rows.slice(first, first + ROWS);
      for (const [at, row] of some.entries()) new Float32Array(memory.buffer, INPUT_AT + at * ROW_BYTES).set(row);
      for (let column = 0; column < columns; column += 4)
        fourColumns(INPUT_AT, INPUT_AT + 4 * depth, matrix.byteOffset + column, columns, OUTPUT_AT + 4 * column);
      products.push(
        ...some.map((_, at) => new Float32Array(memory.buffer, OUTPUT_AT + at * ROW_BYTES, columns).slice()),
      );
    }
    return products;
  };
  return { file, multiply };
}
