/** Fields that many operations share. */
import { z } from 'zod';
import { LIMITS } from '../protocol/limits.js';

export const id = z.string().trim().min(1, 'must not be empty');
export const room = id.describe("A room's name, ID or invite.");
export const reason = z
  .string()
  .max(LIMITS.reasonChars)
  .overwrite((text) => text.toWellFormed())
  .optional();
export const durationMs = z.number().min(0);
export const epochMs = z.number().describe('Epoch milliseconds.');
