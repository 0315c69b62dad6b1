/** Reads half-precision tensors from a safetensors file, one at a time. */
import type { FileHandle } from 'node:fs/promises';
import { z } from 'zod';

const LENGTH_BYTES = 8;
const entrySchema = z.object({
  dtype: z.literal('F16'),
  shape: z.array(z.int()),
  data_offsets: z.tuple([z.int(), z.int()]),
});

export interface Tensor {
  readonly shape: readonly number[];
  readonly values: Float32Array;
}

export interface Tensors {
  /** Where in the file a tensor's bytes begin. */
  offsetOf(name: string): number;
  read(name: string): Promise<Tensor>;
}

function floatOf(half: number): number {
  const [exponent, fraction] = [(half >> 10) & 0x1f, (half & 0x3ff) / 0x400];
  return (half & 0x8000 ? -1 : 1) * (exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15));
}

async function bytesAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, position);
  if (bytesRead < length) throw new Error("The model's weights are cut short. Run `society-node models pull`.");
  return buffer;
}

export async function tensorsIn(file: FileHandle): Promise<Tensors> {
  const headerBytes = Number((await bytesAt(file, 0, LENGTH_BYTES)).readBigUInt64LE());
  const header: Record<string, unknown> = JSON.parse(String(await bytesAt(file, LENGTH_BYTES, headerBytes)));
  const floats = Float32Array.from({ length: 2 ** 16 }, (_, half) => floatOf(half));
  const entryOf = (name: string) => {
    const { shape, data_offsets } = entrySchema.parse(header[name]);
    const [start, end] = data_offsets;
    return { shape, offset: LENGTH_BYTES + headerBytes + start, length: end - start };
  };
  return {
    offsetOf: (name) => entryOf(name).offset,
    async read(name) {
      const { shape, offset, length } = entryOf(name);
      const halves = new Uint16Array((await bytesAt(file, offset, length)).buffer);
      const values = new Float32Array(halves.length);
      for (let at = 0; at < halves.length; at++) values[at] = floats[halves[at] as number] as number;
      return { shape, values };
    },
  };
}
