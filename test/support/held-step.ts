import type { HeldStep } from '../../src/operations/shapes.js';

export const STEP: HeldStep = {
  chain_id: 'chain_1',
  room_id: 'room_1',
  step_id: 'draft',
  kind: 'task',
  goal: 'Write the notes',
  description: 'Draft them',
  leader: 'did:society:leader',
  attempt: 1,
  idempotency_key: 'key',
  timeout_ms: 60_000,
  inputs: [],
  feedback: [],
};
