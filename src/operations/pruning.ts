import { z } from 'zod';
import { durationMs, id, room } from './fields.js';
import { operation } from './operation.js';

export const DEFAULT_PRUNE_AGE_MS = 30 * 86_400_000;

const place = { id: z.string(), room_id: z.string() };

const pruneReportSchema = z.object({
  dryRun: z.boolean(),
  removed: z.array(z.object(place)).describe('Chains, and missions with their cycles.'),
  compacted: z
    .array(z.object({ ...place, cycles: z.number().describe('How many were removed.') }))
    .describe("Running missions and agents' logs, whose old commits were replaced by a snapshot."),
  spared: z.array(z.object({ ...place, reason: z.string() })).describe('Those that were to be pruned, and were not.'),
  commits: z.number(),
  blobs: z.number(),
  bytes: z.number().describe('Of the commits and blobs, as they were sent, less what snapshots add.'),
});
export type PruneReport = z.infer<typeof pruneReportSchema>;

export const PRUNING_OPERATIONS = {
  prune: operation({
    description:
      'Remove finished chains and missions, and the old cycles of running ones, from this node. Cards, checkpoints and outcomes stay.',
    input: {
      id: id.optional().describe('One chain or mission. By default, all that are old enough.'),
      olderThanMs: durationMs
        .optional()
        .meta({ default: DEFAULT_PRUNE_AGE_MS })
        .describe('How long ago it must have ended. With an id, the default is 0.'),
      room: room.optional().describe('By default, every joined room.'),
      dryRun: z.boolean().default(false).describe('Report, and remove nothing.'),
    },
    output: pruneReportSchema,
  }),
};
