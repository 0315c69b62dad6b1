/** What a chain has asked of people, in a form that can be shown without the chain. */
import type { Content } from '../../protocol/content.js';
import type { RequestRecord } from '../budget/records.js';
import { type GivenResult, givenResults } from '../flow/results.js';
import { paramsAt } from '../flow/scope.js';
import { earlierOf } from './chain-step.js';
import type { StepNode } from './graph.js';
import type { ApprovalRecord, QuestionRecord } from './records.js';
import type { ChainState } from './state.js';

/** An open approval, question, or request to go past a budget. */
export interface Ask {
  readonly kind: keyof AskContent;
  readonly id: string;
  readonly asked_at: number;
}

export interface AskContent {
  readonly approval: {
    readonly record: ApprovalRecord;
    readonly goal: string;
    readonly description: string;
    readonly run?: string;
    readonly earlier: ReturnType<typeof earlierOf>['inputs'];
    readonly inputs: readonly GivenResult[];
    readonly hasWorkspace: boolean;
    readonly params?: Content;
    readonly item: StepNode['item'];
  };
  readonly question: { readonly record: QuestionRecord; readonly goal: string; readonly description: string };
  readonly budget: { readonly record: RequestRecord; readonly goal: string };
}

type Spender = Pick<ChainState, 'openRequest' | 'requests'> & { readonly header: { readonly goal: string } };

export function budgetAsksOf({ openRequest: id, requests }: Spender): Ask[] {
  return id === undefined ? [] : [{ kind: 'budget', id, asked_at: (requests.get(id) as RequestRecord).asked_at }];
}

export function asksOf(chain: ChainState): Ask[] {
  const ask = (kind: Ask['kind'], records: ReadonlyMap<string, { asked_at: number }>) => (id: string) => ({
    kind,
    id,
    asked_at: records.get(id)?.asked_at ?? 0,
  });
  return [
    ...[...chain.openApprovals].map(ask('approval', chain.approvals)),
    ...[...chain.openQuestions].map(ask('question', chain.questions)),
    ...budgetAsksOf(chain),
  ];
}

export const CONTENT_OF = {
  approval(chain: ChainState, id: string): AskContent['approval'] {
    const record = chain.approvals.get(id) as ApprovalRecord;
    const node = chain.node(record.step);
    return {
      record,
      goal: chain.header.goal,
      description: node.spec.description,
      run: node.spec.run,
      earlier: earlierOf(node.spec).inputs,
      inputs: givenResults(chain, node),
      hasWorkspace: chain.header.workspace !== undefined,
      params: paramsAt(chain, node),
      item: node.item,
    };
  },
  question(chain: ChainState, id: string): AskContent['question'] {
    const record = chain.questions.get(id) as QuestionRecord;
    return { record, goal: chain.header.goal, description: chain.node(record.step).spec.description };
  },
  budget: ({ requests, header }: Spender, id: string): AskContent['budget'] => ({
    record: requests.get(id) as RequestRecord,
    goal: header.goal,
  }),
};
