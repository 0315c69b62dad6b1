import { SocietyError } from '../../errors.js';
import { conform } from '../../input/conform.js';
import type { SocietyClient } from '../../operations/client.js';
import { parseInput } from '../../operations/parse.js';
import { type Checkpoint, checkpointSchema } from '../../rules/mission/checkpoint.js';
import { resolveMissionId, shortId } from '../ids.js';
import { readDataFile } from '../plan/data-file.js';
import { namesFile } from '../plan/source.js';

/** That cycle's checkpoint, or else the last. */
export async function findCheckpoint(client: SocietyClient, id: string, cycle?: number): Promise<Checkpoint> {
  const checkpoints = await client.listCheckpoints(id);
  const found = checkpoints.findLast((one) => cycle === undefined || one.cycle === cycle);
  if (found) return found;
  const last = checkpoints.at(-1)?.cycle;
  const lack = last ? `for cycle ${cycle}; its last is for cycle ${last}` : 'yet, since no cycle has ended';
  throw new SocietyError('not_found', `${shortId(id)} has no checkpoint ${lack}.`);
}

/** `source` is `MISSION[:CYCLE]`, or a file with one checkpoint or a list, of which the last counts. */
export async function checkpointFrom(client: SocietyClient, source: string): Promise<Checkpoint> {
  if (namesFile(source)) {
    return readDataFile(source, 'invalid_input', (data) =>
      parseInput(checkpointSchema, conform(checkpointSchema, Array.isArray(data) ? data.at(-1) : data)),
    );
  }
  const [, mission = source, cycle] = /^(.+):(\d+)$/.exec(source) ?? [];
  return findCheckpoint(
    client,
    await resolveMissionId(client, mission),
    cycle === undefined ? undefined : Number(cycle),
  );
}
