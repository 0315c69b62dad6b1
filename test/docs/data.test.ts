/** The manual's YAML and JSON go through the code that reads or writes such text, and no sample goes unchecked. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { expect, test } from 'vitest';
import { parse as parseYaml } from 'yaml';
import { readStepAnswer } from '../../src/agents/answer.js';
import { readConfig } from '../../src/cli/config-file.js';
import { EventEntries } from '../../src/cli/daemon-events.js';
import { missionSpec } from '../../src/cli/mission/spec.js';
import { missionEnded } from '../../src/cli/notify/notification.js';
import { readPlanFile } from '../../src/cli/plan/plan-file.js';
import { addStartFlags } from '../../src/cli/start-flags.js';
import type { MissionInfo } from '../../src/operations/missions.js';
import { tempFolder } from '../support/daemon.js';
import { STEP } from '../support/held-step.js';
import { parse } from './command-tree.js';
import { JOURNEYS, ROOT, read, SAMPLES } from './pages.js';

const configAt = (path: string) => readConfig(addStartFlags(new Command('start')), path);

function saved(text: string): string {
  const folder = tempFolder();
  mkdirSync(join(folder, 'work'));
  writeFileSync(join(folder, 'sample.yaml'), text);
  return join(folder, 'sample.yaml');
}

function answers(text: string): void {
  for (const line of text.split('\n')) {
    const written = JSON.parse(line);
    // Text that is no result would be taken for a memo, which is a string.
    const outcome = readStepAnswer(line, { ...STEP, kind: written.decision ? 'review' : 'task', mission_id: 'm' });
    expect(Object.keys(outcome)).toEqual(expect.arrayContaining(Object.keys(written)));
  }
}

async function mcpServer(text: string): Promise<void> {
  const { command, args } = JSON.parse(text).mcpServers.society;
  expect([command, await parse(args)]).toEqual(['society-node', 'mcp']);
}

function logLine(text: string): void {
  const { time: _time, ...written } = JSON.parse(text);
  const { room_id, did, name, status } = written;
  const { fields, ...entry } = new EventEntries().entryOf({ type: 'peer', room_id, did, name, status });
  expect(written).toEqual({ ...entry, ...fields });
}

function notification(text: string): void {
  const written = JSON.parse(text);
  const { mission_id: id, mission_name: name, room_id: room, goal, detail: reason, time } = written;
  const mission = { id, name, room, goal, reason, status: 'failed' } as MissionInfo;
  // The sample's ID is cut short already, so the text has it with the dots.
  expect(missionEnded(mission, time)).toEqual({ ...written, text: expect.stringContaining('failed: …') });
}

const sameAs = (example: string) => (text: string) =>
  expect(text.trim()).toBe(read(`examples/plans/${example}/plan.yaml`).trim());

const READERS: Record<string, (text: string) => unknown> = {
  'docs/agents.md#a-command': answers,
  'docs/agents.md#in-a-mission': answers,
  'docs/agents.md#named-commands': (text) => readPlanFile(saved(text)),
  'docs/answers.md#without-the-mark': answers,
  'docs/cli.md#missions': (text) => missionSpec(undefined, { gates: true, file: saved(text) }),
  'docs/concepts.md#chains': (text) => readPlanFile(saved(text)),
  'docs/deployment.md#the-config-file': (text) => configAt(saved(text)),
  'docs/deployment.md#logs': logLine,
  'docs/expressions.md#expressions-and-schemas': (text) => readPlanFile(saved(text)),
  'docs/mcp.md#one-assistant': mcpServer,
  'docs/mcp.md#two-assistants-on-one-machine': mcpServer,
  'docs/notifications.md#the-json': notification,
  'docs/plans.md#fan-out-and-branch': sameAs('triage'),
  'docs/plans.md#pass-files-along': sameAs('pipeline'),
  'docs/plans.md#wait-for-the-outside-world': sameAs('release'),
  'docs/questions.md#ask-from-a-command-or-a-model': answers,
  'docs/triggers.md#start-a-plan-from-github': (text) => configAt(saved(text)),
  'docs/triggers.md#the-plan': (text) => readPlanFile(saved(text)),
  'docs/triggers.md#send-a-signal': (text) => configAt(saved(text)),
  'docs/triggers.md#watch-a-folder': (text) => configAt(saved(text)),
  'docs/workspaces.md#run-a-plan-in-a-repository': (text) => readPlanFile(saved(text)),
  'docs/workspaces.md#prepare-each-worktree': (text) => configAt(saved(text)),
};

/** The samples that no test here compares with anything, and why. */
const NOT_CHECKED: Record<string, string> = {
  'docs/pruning.md#running-missions': 'It is terminal output. test/cli/prune.test.ts reads the real one.',
  'docs/python.md#doing-steps': 'Python, which python/tests/test_manual.py runs.',
  'docs/python.md#files': 'Python, which python/tests/test_manual.py runs.',
  'docs/python.md#python': 'Python and its output, which python/tests/test_manual.py runs.',
  'README.md#society-node': 'It is the output of real coding agents. real-agents/team.test.ts runs the command.',
  'docs/team.md#on-one-laptop': 'The same.',
  'docs/team.md#on-two-laptops': 'The same, on two daemons.',
  'docs/a2a.md#add-an-agent': 'It is output with IDs and a time. interop/a2a-client.test.ts runs that agent.',
  'docs/a2a-server.md#serving-a-room-over-a2a':
    'It is output with IDs and a time. a2a/server.test.ts makes such calls.',
  'docs/answers.md#how-an-agent-answers': 'It is Markdown. answers/results.test.ts reads it from the page.',
  'docs/answers.md#typed-output': 'It is what a command prints. answers/outputs.test.ts reads such text.',
  'docs/architecture.md#the-loop': 'It is a diagram.',
  'docs/backups.md#backups': 'It is output with a DID and sizes. upkeep/backups.test.ts runs the command.',
  'docs/backups.md#two-copies-at-once': 'It takes two copies of a home. upkeep/twins.test.ts starts those.',
  'docs/coding-agents.md#answers-and-failures': 'It is live output. acp/handler.test.ts reads the real one.',
  'docs/coding-agents.md#installing-and-logging-in': 'It takes a missing program. acp/handler.test.ts has that.',
  'docs/concepts.md#a-steps-life': 'It is a diagram.',
  'docs/costs.md#costs-and-budgets': 'It is output with an ID and a time. cli/run.test.ts runs the command.',
  'docs/files.md#commands': 'It is a shell script. files/commands.test.ts runs others that use both folders.',
  'docs/files.md#running-the-plan': 'It is output with IDs and a path. files/commands.test.ts runs the command.',
  'docs/folder-search.md#the-first-search': 'It is progress whose figures depend on the speed of the machine.',
  'docs/guarantees.md#plans-that-decide': 'It is the wording of an audit. verify-decisions.test.ts reads real ones.',
  'docs/guarantees.md#verifying-a-history': 'It takes a forged log. verify-guarantees.test.ts makes those.',
  'docs/live-output.md#live-output': 'What a command printed.',
  'docs/local-models.md#local-models': 'It needs the real models, which `npm run test:model` pulls.',
  'docs/networking.md#when-nobody-is-there': 'It takes a peer that is down. reach.test.ts has those.',
  'docs/sources.md#a-folder':
    'It takes a folder of documents. research/documents-formats.test.ts compares it with one.',
  'docs/traces.md#traces': "They are a collector's output and configuration, and no test installs a collector.",
  'docs/traces.md#add-your-own-spans': "It needs OpenTelemetry's Python SDK. traces/export.test.ts reads the variable.",
  'docs/traces.md#when-the-collector-fails': 'It is a warning with a port. traces/export.test.ts reads the real one.',
  'docs/triggers.md#the-log': 'It is a log with times and IDs. triggers/webhooks.test.ts reads the real one.',
  'docs/plans.md#running-the-triage': 'It is output with IDs and times. plans/examples.test.ts runs the command.',
  'docs/plans.md#checking-a-plan': 'It takes a plan with a mistake. plans/checking.test.ts makes that one.',
  'docs/plans.md#running-the-pipeline': 'It is output with IDs and times. plans/examples.test.ts runs the command.',
  'docs/questions.md#answer-a-question':
    'It is output with IDs and a time. questions/callers.test.ts runs both commands.',
  'docs/workspaces.md#running-the-plan': 'It is output with IDs and a path. workspaces/cli.test.ts runs the command.',
  'docs/research.md#research-missions': 'It needs the local judge. research/report-answer.test.ts reads such reports.',
  'docs/protocol.md#docs': 'It is a layout of bytes, with placeholders.',
  'docs/protocol.md#vectors': 'compatibility/protocol.test.ts reads it from the page.',
};

/** The other files here take shell, programs and the journeys. */
const rest = SAMPLES.filter(({ page, lang }) => page !== JOURNEYS && !['sh', 'ts', 'js'].includes(lang));
const data = rest.filter(({ place, lang }) => place in READERS && (lang === 'json' || lang === 'yaml'));

test.each(data)('the $lang at $place is as the code has it', async ({ place, text }) => {
  await READERS[place]?.(text);
});

test('any other sample is listed, with the reason why nothing checks it', () => {
  const others = rest.filter((sample) => !data.includes(sample)).map(({ place }) => place);
  expect([...new Set(others)].sort(), 'Give a new sample a reader, or list it.').toEqual(
    Object.keys(NOT_CHECKED).sort(),
  );
});

test("the deployment's config is read, and Prometheus scrapes its port", async () => {
  const { apiPort } = await configAt(join(ROOT, 'examples/deploy/config.yaml'));
  const [job] = parseYaml(read('examples/deploy/prometheus.yml')).scrape_configs;
  expect(job.static_configs).toEqual([{ targets: [`127.0.0.1:${apiPort}`] }]);
});
