/** The product under test, in a process of its own. It is reached only through the package's public interface. */
import { createNode, createSource, missionReport, type SocietyClient } from 'society-node';
import { serve } from '../child.js';
import { type Answer, RANKS_SCORED } from './figures.js';
import { docIdOf } from './scifact.js';

export interface ProductSettings {
  readonly documents: string;
  readonly hasModels: boolean;
  readonly cycles: number;
}

export type Product = {
  search(query: string): Promise<{ docIds: number[]; ms: number }>;
  research(claim: string): Promise<Answer>;
};

const AGENTS = 3;
const MISSION_MS = 30 * 60_000;

/** Each claim has a room of its own, and so a pool of its own. */
async function research(client: SocietyClient, claim: string, cycles: number): Promise<Answer> {
  const { room_id: room } = await client.createRoom('claim');
  await client.waitForPeers(AGENTS, { room });
  const { id } = await client.createMission({
    room,
    goal: claim,
    hypotheses: [claim],
    // The scan compares findings with each other, which takes the judge's time and changes none of the figures.
    researchPolicy: { sources: ['files'], scanContradictions: false },
    maxCycles: cycles,
    cadence: { intervalMs: 1 },
    policy: 'autonomous',
  });
  const mission = await client.waitForMission(id, { timeoutMs: MISSION_MS });
  const { findings, references, hypotheses, steps } = (await missionReport(client, id)).data;
  await client.leaveRoom(room);
  if (mission.cycles.some(({ status }) => status !== 'completed')) {
    throw new Error(
      `A cycle failed for "${claim}": ${steps.find(({ problem }) => problem)?.problem ?? mission.reason}`,
    );
  }

  const verdict = hypotheses[0]?.verdict ?? 'none';
  const confidence = mission.hypotheses[0]?.confidence ?? 0.5;
  if ((verdict === 'supported' && confidence <= 0.5) || (verdict === 'contradicted' && confidence >= 0.5)) {
    throw new Error(`The report calls "${claim}" ${verdict}, but the mission's confidence is ${confidence}.`);
  }
  const cited = new Map(references.map((reference) => [reference.number, docIdOf(reference.id)]));
  return {
    verdict,
    findings: findings.map(({ content, citations }) => ({
      text: content,
      docIds: citations.flatMap(({ reference }) => cited.get(reference) ?? []),
    })),
  };
}

await serve(async ({ documents: path, hasModels, cycles }: ProductSettings): Promise<Product> => {
  const model = hasModels && 'local';
  const source = createSource('files', { path, embedder: model });
  let client: SocietyClient | undefined;
  return {
    async search(query) {
      const startMs = performance.now();
      const records = await source.search({ query, limit: RANKS_SCORED });
      return { ms: performance.now() - startMs, docIds: records.map(({ id }) => docIdOf(id)) };
    },
    async research(claim) {
      const sources = { files: { path } };
      client ??= await createNode({ research: { agents: AGENTS, sources, embedder: model, judge: model } });
      return research(client, claim, cycles);
    },
  };
});
