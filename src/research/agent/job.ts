import type { ResearchPolicy } from '../../mission-kinds/research.js';
import type { SocietyClient } from '../../operations/client.js';
import type { WorkContext, WorkHandler } from '../../operations/engine.js';
import type { MissionInfo } from '../../operations/missions.js';
import type { HeldStep } from '../../operations/shapes.js';
import type { Hypothesis } from '../../rules/knowledge/hypotheses.js';
import type { Meaning } from '../meaning/meaning.js';
import type { Library } from '../sources/library.js';

export interface ResearchAgentOptions {
  /** The client of the agent's own node. */
  readonly client: SocietyClient;
  readonly library: Library;
  readonly meaning: Meaning;
  /** Writes the findings, and judges reviews and contradictions. Without one the agent only quotes. */
  readonly writer?: WorkHandler;
}

/** One step of a research cycle, with all that doing it takes. */
export interface Job extends ResearchAgentOptions {
  readonly step: HeldStep;
  readonly context: WorkContext;
  readonly mission: MissionInfo;
  readonly policy: ResearchPolicy;
}

export const isOpen = ({ status }: Hypothesis): boolean => status === 'exploring' || status === 'testing';

export const hypothesesOf = ({ step }: Job): Hypothesis[] =>
  (step.checkpoint?.hypotheses ?? []).filter(({ statement }) => statement !== '');

/** What the mission wants answered. */
export const askedBy = ({ step, policy }: Job): string[] => [step.goal, ...(policy.queries ?? [])];

export const openStatementsOf = (job: Job): string[] =>
  hypothesesOf(job)
    .filter(isOpen)
    .map(({ statement }) => statement);

/** The questions to which a passage must be relevant in order to be reported. */
export const questionsOf = (job: Job): string[] => [...askedBy(job), ...openStatementsOf(job)];
