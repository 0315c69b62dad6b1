/** LangGraph is a library, so this one process submits the work and runs it, with no network in between. */
import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { Annotation, END, Send, START, StateGraph } from '@langchain/langgraph';
import { SqliteSaver } from '@langchain/langgraph-checkpoint-sqlite';
import Database from 'better-sqlite3';
import { serve } from '../child.js';
import type { Runner, Submitter } from '../engine.js';
import { msTaken, times } from '../numbers.js';

const SYNCHRONOUS_FULL = 2;
const State = Annotation.Root({ size: Annotation<number> });

// Every branch of a fan-out listens to one signal, which Node would report as a leak.
setMaxListeners(0);

await serve(async ({ file }: { file: string }): Promise<Submitter & Runner> => {
  const db = new Database(file);
  // In this order: on entering WAL mode, better-sqlite3 would otherwise default to NORMAL, which syncs no commit.
  db.pragma('journal_mode = WAL');
  db.pragma('synchronous = FULL');
  const checkpointer = new SqliteSaver(db);

  let stepsRun = 0;
  const step = (update: Partial<typeof State.State> = {}) => {
    stepsRun++;
    return update;
  };
  const graphs = {
    // One node in a loop, since every checkpoint of a graph with a node for each step would list them all.
    sequence: new StateGraph(State)
      .addNode('step', ({ size }) => step({ size: size - 1 }))
      .addEdge(START, 'step')
      .addConditionalEdges('step', ({ size }) => (size > 0 ? 'step' : END))
      .compile({ checkpointer }),
    'fan-out': new StateGraph(State)
      .addNode('first', () => step())
      .addNode('branch', () => step())
      .addNode('last', () => step())
      .addEdge(START, 'first')
      .addConditionalEdges('first', ({ size }) => times(size, () => new Send('branch', {})))
      .addEdge('branch', 'last')
      .addEdge('last', END)
      .compile({ checkpointer }),
  };

  return {
    stepsRun: () => stepsRun,
    async run({ shape, size, chains }) {
      const runChain = () =>
        graphs[shape].invoke(
          { size },
          { configurable: { thread_id: randomUUID() }, durability: 'sync', recursionLimit: size + 10 },
        );
      const ms = await msTaken(() => Promise.all(times(chains, runChain)));
      if (db.pragma('synchronous', { simple: true }) !== SYNCHRONOUS_FULL) throw new Error('SQLite did not sync.');
      return ms;
    },
  };
});
