import type { HeldStep, WorkHandler } from '../../src/index.js';
import { RESEARCH_AGENT, type SourceName, WRITES_RESEARCH } from '../../src/mission-kinds/research.js';
import { researchAgent } from '../../src/research/agent/agent.js';
import type { Meaning } from '../../src/research/meaning/meaning.js';
import { researchKind } from '../../src/research/mission-kind.js';
import { missionReport } from '../../src/research/report/report.js';
import { type Gathered, type GatherRequest, Library } from '../../src/research/sources/library.js';
import type { SourceRecord } from '../../src/research/sources/record.js';
import type { Host } from '../sim/world.js';
import { HOUR, missionLab } from '../support/missions.js';

export const GOAL = 'How does coffee affect blood pressure?';

export function paper(number: number, abstract: string, more: Partial<SourceRecord> = {}): SourceRecord {
  const doi = `10.1000/p${number}`;
  const byline = { title: `Paper ${number}`, authors: ['Ada Byron'], year: 2024, url: `https://doi.org/${doi}` };
  return { id: `doi:${doi}`, doi, abstract, retracted: false, sources: ['crossref'], otherIds: [], ...byline, ...more };
}

export const RAISES = paper(1, 'We recruited forty adults. Coffee increases blood pressure in adults.');
export const TIMING = paper(2, 'Blood pressure peaks an hour after coffee is drunk. Funding came from a charity.');

/** Services in memory, which answer every query with all that they hold. */
export class FakeLibrary extends Library {
  readonly down = new Set<SourceName>();
  readonly searches: { source: SourceName; query: string; since?: number }[] = [];

  constructor(readonly papers: SourceRecord[]) {
    super();
  }

  override async gather({ sources: [name], queries: [query = ''], since, limit }: GatherRequest): Promise<Gathered> {
    if (!name) throw new Error('No source was named.');
    const from = since?.[name] as number | undefined;
    this.searches.push({ source: name, query, since: from });
    if (this.down.has(name))
      return { records: [], sources: [{ name, status: 'down', count: 0, error: 'It answered 503.' }] };
    const isRecent = ({ date }: SourceRecord) => !date || Date.parse(date) >= (from ?? 0);
    const records = this.papers.filter((one) => one.sources.includes(name) && isRecent(one)).slice(0, limit);
    return { records, sources: [{ name, status: 'ok', count: records.length }] };
  }

  override async ask(name: SourceName, ids: readonly string[]) {
    if (this.down.has(name)) throw new Error('It answered 503.');
    return ids.map((id) => this.papers.find((one) => one.id === id && one.sources.includes(name)));
  }
}

interface AgentOptions {
  writer?: WorkHandler;
  meaning?: Meaning;
  /** Answers in place of the built-in agent, unless it returns undefined. */
  instead?: (step: HeldStep) => ReturnType<WorkHandler> | undefined;
}

const NO_MODELS: Meaning = { embedder: async () => undefined, judge: async () => undefined };

/** Three research agents, of which the first leads. */
export async function researchLab(papers: SourceRecord[], { writer, instead, meaning = NO_MODELS }: AgentOptions = {}) {
  const library = new FakeLibrary(papers);
  const settings = {
    capabilities: [WRITES_RESEARCH, RESEARCH_AGENT],
    services: { missionKind: researchKind(library) },
  };
  const lab = await missionLab({ ana: settings, ben: settings, cy: settings });
  for (const { client } of lab.world.hosts) {
    const agent = researchAgent({ client, library, meaning, writer });
    client.work((step, context) => instead?.(step) ?? agent(step, context));
  }
  const { client } = lab.world.hosts[0] as Host;
  const report = (id: string, cycle?: number) => lab.run(missionReport(client, id, { cycle }));
  return {
    ...lab,
    client,
    library,
    report,
    research: (spec: object = {}) =>
      lab.create({
        goal: GOAL,
        steps: undefined,
        template: 'literature_review_continuous',
        researchPolicy: { sources: ['crossref'] },
        cadence: { intervalMs: 10_000 },
        ...spec,
      }),
    /** The report of a cycle, once that has ended. */
    async after(id: string, cycle: number) {
      await lab.world.run(client.waitForChain(`${id}.${cycle}`), { withinMs: HOUR });
      await lab.once(id, ({ cycles }) => cycles[cycle - 1]?.endedAt);
      return report(id, cycle);
    },
  };
}
