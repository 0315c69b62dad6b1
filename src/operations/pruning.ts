import { z } from 'zod';
import { durationMs, room } from './fields.js';
import { operation } from './operation.js';

export const DEFAULT_PRUNE_AGE_MS = 30 * 86_400_000;

const place = { id: z.string(), room_id: z.string() };

const pruneReportSchema = z.object({
  dryRun: z.boolean(),
  removed: z.array(z.object(place)).describe('Chains, and missions with their cycles.'),
  spared: z
    .array(z.object({ ...place, reason: z.string() }))
    .describe('Those that are finished and old enough, but still needed.'),
  commits: z.number(),
  blobs: z.number(),
  bytes: z.number().describe('Of the commits and blobs, as they were sent.'),
});
export type PruneReport = z.infer<typeof pruneReportSchema>;

export const PRUNING_OPERATIONS = {
  prune: operation({
    description: 'Remove finished chains and missions from this node. Their cards and outcomes stay.',
    input: {
      olderThanMs: durationMs.default(DEFAULT_PRUNE_AGE_MS).describe('How long ago the last commit must be.'),
      room: room.optional().describe('By default, every joined room.'),
      dryRun: z.boolean().default(false).describe('Report, and remove nothing.'),
    },
    output: pruneReportSchema,
  }),
};
