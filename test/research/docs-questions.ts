/**
 * Questions that a newcomer might ask of this project's docs. They were written before the ranking was tuned, and their
 * wording must not change to make a test pass.
 */
export interface DocsQuestion {
  readonly question: string;
  /** What a right first finding says. */
  readonly answer: string;
  /** Matches the passages that say so. */
  readonly says: RegExp;
}

export const DOCS_QUESTIONS: readonly DocsQuestion[] = [
  {
    question: 'What happens when an agent loses its lease?',
    answer: 'The step is granted again.',
    says: /lease runs out the step is granted again/,
  },
  {
    question: 'Which version of Node do I need?',
    answer: 'Node 20.19 or later.',
    says: /Node 20\.19 or later/,
  },
  {
    question: 'Can an agent review its own work?',
    answer: 'No, unless the plan allows it.',
    says: /Nobody reviews their own work|lets an agent review its own work|reviews? (its|their) own work/,
  },
  {
    question: 'Are backups encrypted?',
    answer: 'No.',
    says: /it is not encrypted/,
  },
  {
    question: 'How long is a dashboard link valid?',
    answer: 'For 15 minutes.',
    says: /for 15 minutes/,
  },
  {
    question: 'Can a step run twice?',
    answer: 'Yes, so its effects should be idempotent.',
    says: /step (can|may) (therefore )?run twice/i,
  },
  {
    question: 'What happens to a chain when its leader goes offline?',
    answer: 'It waits and grants nothing new, unless deputies elect another leader.',
    says: /waits while (that|its|the) leader is away|nothing new is granted|hear no leader for 3 s elect/,
  },
  {
    question: 'How many deputies can a mission have?',
    answer: 'From two to eight.',
    says: /two to eight/,
  },
  {
    question: 'What happens when a chain reaches its budget limit?',
    answer: 'Nothing more is granted, and an approver is asked.',
    says: /nothing more is granted|approver is asked to exceed_budget/,
  },
  {
    question: 'How do two machines behind NAT connect?',
    answer: 'Through a relay on a third host.',
    says: /(two NATs|behind NAT).*(relay|third)/i,
  },
  {
    question: 'Do old invites still work after a member is removed?',
    answer: 'No: the room gets a new secret.',
    says: /earlier invites are void/,
  },
];
