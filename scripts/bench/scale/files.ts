/** The time and memory that it takes to pass a large file from one daemon to another. */
import { createHash, randomBytes } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { LocalMesh } from '../../../src/cli/mesh/local-mesh.js';
import { formatBytes } from '../../../src/protocol/limits.js';
import type { ScaleBenchmark } from './benchmark.js';
import { residentMb } from './resident.js';

const MiB = 2 ** 20;
const FILE_MIB = 1024;

async function digestOf(path: string): Promise<string> {
  const digest = createHash('sha256');
  for await (const chunk of createReadStream(path)) digest.update(chunk);
  return digest.digest('hex');
}

export const files: ScaleBenchmark = async ({ folder, signal, size, log }) => {
  if (!existsSync('/proc/self/status')) throw new Error('The files benchmark reads /proc, and so needs Linux.');
  const mebibytes = Math.ceil(FILE_MIB * size);
  log(`A client of one daemon submits ${formatBytes(mebibytes * MiB)} of random bytes by their path.`);
  log('The other daemon leads the chain, so it fetches and syncs the file before it accepts the result.');
  log('A client of that one then saves the file, and the two are compared. Memory is the peak since the start, VmHWM.');
  const [source, copy] = [join(folder, 'source.bin'), join(folder, 'copy.bin')];
  function* random(): Generator<Buffer> {
    for (let done = 0; done < mebibytes; done++) yield randomBytes(MiB);
  }
  await writeFile(source, random(), { signal });

  const mesh = await LocalMesh.start(join(folder, 'homes'), [{ name: 'leader' }, { name: 'author' }]);
  try {
    const [leader, author] = [mesh.agent('leader'), mesh.agent('author')];
    const steps = [{ step_id: 'make', description: 'Deliver the file.', timeout_ms: 3_600_000 }];
    const { chain_id } = await leader.client.summon({ goal: 'Pass a file', steps });
    await author.client.claimStep('make', { chain_id });

    const startMs = performance.now();
    await author.client.submitStep('make', { artifacts: [{ artifact_type: 'data', path: source }], signal });
    const chain = await leader.client.waitForChain(chain_id, { signal });
    const acceptedMs = performance.now();
    const cid = chain.steps[0]?.result?.artifacts[0]?.cid;
    if (!cid) throw new Error(`The chain is ${chain.status}, with no file: ${chain.reason}`);
    await leader.client.saveArtifact(cid, copy, { signal });
    const savedMs = performance.now();
    if ((await digestOf(copy)) !== (await digestOf(source))) throw new Error('The copy differs from the file.');

    const target = { atMost: 300 };
    return [
      { name: 'from submitting to accepted', value: (acceptedMs - startMs) / 1_000, unit: 's' },
      { name: 'saving it on the leader', value: (savedMs - acceptedMs) / 1_000, unit: 's' },
      { name: "the author's peak memory", value: residentMb(author.pid, 'VmHWM'), unit: 'MB', target },
      { name: "the leader's peak memory", value: residentMb(leader.pid, 'VmHWM'), unit: 'MB', target },
    ];
  } finally {
    await mesh.close();
  }
};
