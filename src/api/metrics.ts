/** A node's state in Prometheus's text format. This file is loaded at the first scrape. */
import { Counter, collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import type { Engine } from '../operations/engine.js';
import type { Measure } from '../protocol/intents.js';
import type { Tally } from './tally.js';
import { packageVersion } from './version.js';

type Sample = [labels: Record<string, string>, value: number];

const ofProcess = new Registry();
collectDefaultMetrics({ register: ofProcess });
// Prometheus keeps `_total` for counters and untyped metrics. Dashboards for Node.js know these gauges by their names.
for (const metric of ofProcess.getMetricsAsArray())
  if (metric instanceof Gauge && metric.name.endsWith('_total')) Object.assign(metric, { type: 'untyped' });

const byOutcome = (counts: Record<string, number>): Sample[] =>
  Object.entries(counts).map(([outcome, value]) => [{ outcome }, value]);

export async function metricsOf(engine: Engine, tally: Tally): Promise<Response> {
  const [status, approvals] = await Promise.all([
    engine.call('getStatus', {}),
    engine.call('listApprovals', { maxMemoBytes: 0 }),
  ]);
  const swarms = await Promise.all(status.rooms.map(({ room_id }) => engine.call('getSwarmStatus', { room: room_id })));
  const spentBySelf = (measure: Measure): Sample[] =>
    swarms.flatMap(({ room, agents }): Sample[] => {
      const amount = agents.find(({ self }) => self)?.spent[measure] ?? null;
      return amount === null ? [] : [[{ room_id: room }, amount]];
    });
  const questions = await engine.call('listQuestions', {});
  // A new registry for each scrape, so that a room that was left leaves no series behind.
  const registry = Registry.merge([ofProcess]);
  function add(name: string, help: string, values: number | Sample[]): void {
    const samples: Sample[] = typeof values === 'number' ? [[{}, values]] : values;
    const labelNames = Object.keys(samples[0]?.[0] ?? {});
    const config = { name: `society_${name}`, help, labelNames, registers: [registry] };
    const metric = name.endsWith('_total') ? new Counter(config) : new Gauge(config);
    for (const [labels, value] of samples) metric.inc(labels, value);
  }

  const peers = status.rooms.map(({ room_id, name, peers }): Sample => [{ room_id, room: name }, peers]);
  const stalled = status.leaders.filter(({ majority }) => !majority);
  add('info', 'Always 1.', [[{ version: packageVersion(), did: status.did, name: status.name }, 1]]);
  add('rooms', 'Rooms joined.', status.rooms.length);
  add('room_peers', 'Other live members of a room.', peers);
  add('active_chains', 'Unfinished chains.', status.active_chains);
  add('held_steps', 'Steps that this node holds.', status.holding.length);
  add('concurrency', 'Steps that this node can run at once.', status.concurrency);
  add('queued_acts', 'Acts that wait for an absent leader.', status.queued);
  add('open_approvals', 'Requests that wait for an approver.', approvals.length);
  add('open_questions', 'Questions that wait for an answer.', questions.length);
  add('problems', 'Problems that the status lists.', status.problems.length);
  add('logs_without_majority', 'Unfinished chains and missions whose leader or voters are away.', stalled.length);
  add('chains_total', "Chains seen to end in this node's rooms.", byOutcome(tally.chains));
  add('steps_total', "Steps seen to end in this node's rooms.", byOutcome(tally.steps));
  add('attempts_total', "This node's own attempts at steps.", byOutcome(tally.attempts));
  for (const [name, measure] of [
    ['dollars', 'cost'],
    ['tokens', 'tokens'],
  ] as const) {
    const samples = spentBySelf(measure);
    // A counter with no samples would be exported as 0.
    if (samples.length > 0) add(`spent_${name}_total`, `The ${name} that this node has reported in a room.`, samples);
  }
  add('forks_total', 'Forked logs found.', tally.forks);
  add('warnings_total', 'Warnings that the node gave its operator.', tally.warnings);
  return new Response(await registry.metrics(), { headers: { 'content-type': registry.contentType } });
}
