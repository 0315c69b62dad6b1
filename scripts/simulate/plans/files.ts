/** Binary artifacts, whose bytes follow from their names, so that any member's copy can be checked. */
import { buffer } from 'node:stream/consumers';
import type { Files } from '../../../src/files/streams.js';
import type { ArtifactInput } from '../../../src/operations/artifacts.js';
import { filesOf } from '../../../src/operations/client.js';
import type { Chain } from '../../../src/operations/shapes.js';
import type { Random } from '../../../test/sim/random.js';
import type { Host } from '../../../test/sim/world.js';
import type { Run } from '../run.js';

/** One is copied to every member, and the other is fetched only when somebody asks. */
const SIZES = [100, 70_000];

const bytesOf = (name: string, size: number): Buffer => Buffer.alloc(size, `\xff${name}`, 'latin1');

export function drawFile(random: Random): ArtifactInput {
  const name = `${random.between([0, 1e6])}.bin`;
  return { artifact_type: 'data', name, content: bytesOf(name, random.pick(SIZES)) };
}

/** `hosts` have pruned none of the chains. */
export async function checkFiles(run: Run, chains: readonly Chain[], hosts: readonly Host[]): Promise<void> {
  const { random, recorder, scenario } = run;
  const artifacts = chains.flatMap(({ steps }) => steps.flatMap(({ result }) => result?.artifacts ?? []));
  for (const { cid, kind, name = '', size } of new Map(artifacts.map((one) => [one.cid, one])).values()) {
    if (!kind) continue;
    const host = random.pick(hosts);
    try {
      const bytes = await buffer(
        (await (filesOf(host.client) as Files).download(cid, {})).bytes as AsyncIterable<Uint8Array>,
      );
      if (!bytes.equals(bytesOf(name, size))) recorder.violate(`Durable: ${host.name} has other bytes for ${name}`);
      recorder.count('files read back');
    } catch (error) {
      // Its only holder may have been removed, or have lost it.
      if (scenario.first) recorder.unlessRefused(error);
      else recorder.violate(`Durable: ${host.name} cannot read ${name}: ${error}`);
    }
  }
}
