/** The daemon's half of a remote `work()`. The node's worker runs here, and its handler in the client. */

import { randomUUID } from 'node:crypto';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { Hono } from 'hono';
import { z } from 'zod';
import { SocietyError } from '../errors.js';
import {
  type Engine,
  type EngineWorker,
  type NodeLog,
  usageIn,
  type WorkContext,
  type WorkHandler,
  type WorkOutcome,
  workOptionsSchema,
} from '../operations/engine.js';
import { parseInput } from '../operations/parse.js';
import { askSchema } from '../operations/questions.js';
import { nameSchema } from '../rules/chain/plan.js';
import { type ApiEnv, bodyOf, type Exchange, openStream, whenClosed } from './exchange.js';
import { type RunMessage, toWireError, type WorkerMessage } from './wire.js';

/** How long after a clean stop a handler can still report what it spent. */
const LATE_END_MS = 60_000;

export const endingSchema = z.strictObject({ outcome: z.unknown().optional(), error: z.string().optional() });
export const requestSchema = z.strictObject({ action: nameSchema, details: z.unknown().optional() });
export const logSchema = z.strictObject({
  text: z.string(),
  skipped: z
    .int()
    .min(0)
    .max(2 ** 40)
    .default(0)
    .describe('How many bytes the client has left out before this text.'),
});

interface Run {
  worker: string;
  context: WorkContext;
  resolve(outcome: WorkOutcome): void;
  reject(error: Error): void;
}

export class WorkerHost {
  readonly routes = new Hono<ApiEnv>();
  readonly #engine: Engine;
  readonly #workers = new Map<string, EngineWorker>();
  readonly #runs = new Map<string, Run>();
  #isClosed = false;

  constructor(engine: Engine) {
    this.#engine = engine;

    this.routes.post('/workers', async (exchange) => {
      const options = parseInput(workOptionsSchema, await bodyOf(exchange));
      if (this.#isClosed) throw new SocietyError('no_daemon', 'The daemon is stopping.');
      this.#start(exchange, options);
      return RESPONSE_ALREADY_SENT;
    });
    this.routes.post('/workers/:id/stop', async (exchange) => {
      await this.#workers.get(exchange.req.param('id'))?.stop();
      return exchange.json({});
    });
    this.routes.post('/runs/:id/end', async (exchange) => {
      const { outcome, error } = parseInput(endingSchema, await bodyOf(exchange));
      const run = this.#runOf(exchange.req.param('id'));
      this.#runs.delete(exchange.req.param('id'));
      // The node checks what any handler returns, so it is not checked twice.
      if (error === undefined) run.resolve(outcome as WorkOutcome);
      else run.reject(Object.assign(new Error(error), usageIn(outcome)));
      return exchange.json({});
    });
    this.routes.post('/runs/:id/ask', async (exchange) => {
      const { question, choices } = parseInput(askSchema, await bodyOf(exchange));
      return exchange.json({ answer: await this.#runOf(exchange.req.param('id')).context.ask(question, { choices }) });
    });
    this.routes.post('/runs/:id/log', async (exchange) => {
      const { text, skipped } = parseInput(logSchema, await bodyOf(exchange));
      const log: NodeLog = this.#runOf(exchange.req.param('id')).context.log;
      if (skipped > 0) log.skip?.(skipped);
      log(text);
      return exchange.json({});
    });
    this.routes.post('/runs/:id/requestApproval', async (exchange) => {
      const { action, details } = parseInput(requestSchema, await bodyOf(exchange));
      return exchange.json(await this.#runOf(exchange.req.param('id')).context.requestApproval(action, details));
    });
  }

  async stopAll(): Promise<void> {
    this.#isClosed = true;
    await Promise.allSettled([...this.#workers.values()].map((worker) => worker.stop()));
  }

  #runOf(id: string): Run {
    const run = this.#runs.get(id);
    if (!run) throw new SocietyError('not_found', `Run ${id} has ended, or its worker has stopped.`);
    return run;
  }

  #start(exchange: Exchange, options: z.output<typeof workOptionsSchema>): void {
    const id = randomUUID();
    const stream = openStream<WorkerMessage | RunMessage>(exchange);
    stream.send({ type: 'worker', worker: id });

    const handler: WorkHandler = (step, context) =>
      new Promise((resolve, reject) => {
        const run = randomUUID();
        const { signal } = context;
        signal.throwIfAborted();
        stream.send({ type: 'step', run, step });
        this.#runs.set(run, { worker: id, context, resolve, reject });
        signal.addEventListener('abort', () => {
          if (this.#runs.has(run)) stream.send({ type: 'abort', run, reason: toWireError(signal.reason, 'aborted') });
        });
      });

    let worker: EngineWorker;
    try {
      worker = this.#engine.work(handler, options);
    } catch {
      // The node has closed. The headers were already sent, so the only way to report it is to end the stream.
      stream.end();
      return;
    }

    const stop = async (cause?: 'lost'): Promise<void> => {
      // The attempts are over before their handlers are ended, so that none counts as a failure.
      await worker.stop(cause).finally(() => {
        this.#workers.delete(id);
        stream.end();
        setTimeout(() => this.#abandonRunsOf(id), cause ? 0 : LATE_END_MS).unref();
      });
    };
    let stopping: Promise<void> | undefined;
    const hosted: EngineWorker = { stop: (cause) => (stopping ??= stop(cause)) };
    this.#workers.set(id, hosted);
    // A client that hangs up without stopping has crashed. If the release fails, there is no client to report it to.
    whenClosed(exchange, () => void hosted.stop(exchange.var.wasCutOff ? undefined : 'lost').catch(() => {}));
  }

  #abandonRunsOf(worker: string): void {
    for (const [id, run] of this.#runs) {
      if (run.worker !== worker) continue;
      this.#runs.delete(id);
      run.reject(new SocietyError('aborted', 'The remote worker has stopped.'));
    }
  }
}
