import type { SocietyClient } from '../../operations/client.js';
import type { MissionInfo } from '../../operations/missions.js';
import type { Chain } from '../../operations/shapes.js';
import type { Recheck } from '../../rules/knowledge/citations.js';
import type { ReportAgent } from './data.js';
import type { References } from './references.js';

/** The data that all sections of one report are built from. */
export interface ReportContext {
  readonly client: SocietyClient;
  readonly mission: MissionInfo;
  /** 0 until a cycle has started. */
  readonly cycle: number;
  /** The chains of the reported cycle and of every cycle that made a card or evidence, by ID. */
  readonly chains: ReadonlyMap<string, Chain>;
  /** What was found when the sources were checked again, up to the reported cycle. */
  readonly rechecks: readonly Recheck[];
  readonly references: References;
  agentOf(did: string): ReportAgent;
}
