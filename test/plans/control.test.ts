import { describe, expect, test } from 'vitest';
import { lab } from '../support/sim.js';
import { inputIds, latch, outcomes, outputOf, review, statuses, stepOf, task, team } from './support.js';

const NUMBERS = { type: 'array', items: { type: 'integer' } };
const upTo = (count: number) => Array.from({ length: count }, (_, at) => at);

describe('data', () => {
  test('a step gets the parameters with their defaults, and the output of its inputs', async () => {
    const { finish, held } = await team(({ step_id }) => (step_id === 'count' ? { output: { found: 3 } } : undefined));
    const params = { repo: { type: 'string' }, limit: { type: 'integer', default: 20 } };
    const chain = await finish([task('count'), task('tell', ['count'])], { params, args: { repo: 'kelp' } });
    expect(chain.args).toEqual({ repo: 'kelp', limit: 20 });
    expect(held('tell')).toMatchObject({ params: chain.args, inputs: [{ step_id: 'count', output: { found: 3 } }] });
  });

  test.each([
    [{}, /repo/],
    [{ repo: 7 }, /repo.*string/],
    [{ repo: 'kelp', rpeo: 'x' }, /rpeo.*repo/],
  ])('the arguments %j are refused, and nothing is stored', async (args, message) => {
    const { summon, a, run } = await team();
    await expect(summon([task('t')], { params: { repo: { type: 'string' } }, args })).rejects.toThrow(message);
    expect(await run(a.client.listChains())).toEqual([]);
  });

  test('an output that does not fit fails the attempt, and the next is told why', async () => {
    const answers = ['no output', { output: [1, 'two'] }, { output: [1, 2] }];
    const { finish, held } = await team(({ attempt }) => answers[attempt - 1]);
    const chain = await finish([task('list', [], { output: NUMBERS })]);
    expect(outcomes(chain, 'list')).toEqual(['failed', 'failed', 'accepted']);
    expect(held('list').feedback).toEqual([expect.stringMatching(/no "output"/), expect.stringMatching(/output\[1\]/)]);
    expect(held('list').output).toEqual(NUMBERS);
  });

  test('a large output is left out above maxMemoBytes, and a handler may change its own copy', async () => {
    const { finish, a, run } = await team(({ step_id, inputs }) =>
      step_id === 'list' ? { output: upTo(2_000) } : { output: (inputs[0].output as number[]).reverse()[0] },
    );
    const chain = await finish([task('list'), task('one', ['list']), task('two', ['list'])]);
    expect([outputOf(chain, 'one'), outputOf(chain, 'two')]).toEqual([1_999, 1_999]);
    const { result } = stepOf(await run(a.client.getChain(chain.chain_id, { maxMemoBytes: 100 })), 'list');
    expect(result).not.toHaveProperty('output');
    expect(JSON.parse((await run(a.client.getArtifact(result.omitted_output.cid))).content)).toEqual(upTo(2_000));
  });
});

describe('when', () => {
  test('a false condition skips its branch, and the join runs on the other', async () => {
    const { finish, held } = await team(({ step_id }) => (step_id === 'judge' ? { output: 'low' } : undefined));
    const chain = await finish([
      task('judge'),
      task('page', ['judge'], { when: "steps.judge.output == 'high'" }),
      task('escalate', ['page']),
      task('file', ['judge'], { when: "steps.judge.output != 'high'" }),
      task('close', ['escalate', 'file'], { when: "steps.page.status == 'skipped'" }),
    ]);
    expect(statuses(chain)).toEqual({
      judge: 'completed',
      page: 'skipped',
      escalate: 'skipped',
      file: 'completed',
      close: 'completed',
    });
    expect(stepOf(chain, 'page').reason).toMatch(/condition is false/);
    expect(inputIds(held('close'))).toEqual(['file']);
  });

  test('skipped work takes its review with it, and a skipped review lets its work through', async () => {
    const { finish, held } = await team();
    const chain = await finish([
      task('extra', [], { when: false }),
      review('check_extra', ['extra']),
      task('draft'),
      review('check', ['draft'], { when: '1 > 2' }),
      task('build'),
      task('ship', ['check', 'build']),
    ]);
    expect(statuses(chain)).toMatchObject({
      check_extra: 'skipped',
      check: 'skipped',
      draft: 'completed',
      ship: 'completed',
    });
    expect(inputIds(held('ship'))).toEqual(['draft', 'build']);
  });

  test('an expression that fails at run time fails its step with the cause, which can then be skipped', async () => {
    const { finish, ended, a, run } = await team(() => ({ output: {} }));
    const chain = await finish([
      task('look'),
      task('act', ['look'], { when: 'steps.look.output.size > 3' }),
      task('end', ['act']),
    ]);
    expect(chain).toMatchObject({
      status: 'failed',
      reason: expect.stringMatching(/"act" could not evaluate its when.*size/),
    });
    await run(a.client.skipStep('act'));
    expect(statuses(await ended(chain.chain_id))).toEqual({ look: 'completed', act: 'skipped', end: 'completed' });
  });
});

describe('for_each', () => {
  test('gives each item a child, and its dependants every result in item order', async () => {
    const { finish, held } = await team(({ step_id, item }) => ({
      output: step_id === 'list' ? [3, 4, 5] : (item as number) * 2 || 0,
    }));
    const chain = await finish([
      task('list', [], { output: NUMBERS }),
      task('double', ['list'], { for_each: 'steps.list.output', when: 'item != 4' }),
      task('sum', ['double']),
    ]);
    expect(chain.steps.map(({ step_id, parent }) => [step_id, parent])).toEqual([
      ['list', undefined],
      ['double', undefined],
      ...upTo(3).map((at) => [`double[${at}]`, 'double']),
      ['sum', undefined],
    ]);
    expect(outputOf(chain, 'double')).toEqual([6, null, 10]);
    expect(held('double[2]')).toMatchObject({ item: 5, index: 2, inputs: [{ step_id: 'list' }] });
    expect(inputIds(held('sum'))).toEqual(['double[0]', 'double[2]']);
  });

  test('an empty list completes at once', async () => {
    const chain = await (await team()).finish([task('none', [], { for_each: [] }), task('after', ['none'])]);
    expect([chain.status, outputOf(chain, 'none'), stepOf(chain, 'after').status]).toEqual([
      'completed',
      [],
      'completed',
    ]);
  });

  test('keeps to max_parallel, and the others say why they wait', async () => {
    const gates = upTo(5).map(latch);
    const { summon, when, ended, ran } = await team(({ index }) => gates[index].promise);
    const id = await summon([task('fan', [], { for_each: upTo(5), max_parallel: 2 })]);
    await when(id, () => ran().length === 2);
    gates[1].resolve();
    const chain = await when(id, (now) => stepOf(now, 'fan[2]').status === 'executing');
    expect(ran().sort()).toEqual(['fan[0]', 'fan[1]', 'fan[2]']);
    expect(stepOf(chain, 'fan')).toMatchObject({
      status: 'executing',
      waiting: { detail: expect.stringMatching(/1 of 5/) },
    });
    expect(stepOf(chain, 'fan[3]').waiting.detail).toMatch(/max_parallel is 2/);
    for (const gate of gates) gate.resolve();
    expect((await ended(id)).status).toBe('completed');
  });

  test('a caller who works by hand finds the items as soon as the summons returns', async () => {
    const { summon, a, run } = await lab({ a: {} });
    await summon([task('fan', [], { for_each: ['x'] })]);
    expect(await run(a.client.getPendingSteps())).toMatchObject([{ step_id: 'fan[0]', item: 'x' }]);
  });

  test('a list that would pass the step limit fails with that reason, before any item runs', async () => {
    const { finish, ran } = await team();
    const chain = await finish([{ step_id: 'fan', for_each: 'params.list', steps: [task('one'), task('two')] }], {
      params: { list: NUMBERS },
      args: { list: upTo(9_000) },
    });
    expect(chain.reason).toMatch(/"fan" would grow the chain to 27001 steps, past the limit of 25000/);
    expect(ran()).toEqual([]);
  });

  test('more conditions than one batch has time for are all decided', async () => {
    const chain = await (await team()).finish([task('fan', [], { for_each: upTo(6_000), when: 'item == 5999' })]);
    expect((outputOf(chain, 'fan') as unknown[]).filter((one) => one !== null)).toEqual([5_999]);
  });

  test('100 items, of which three fail once, are each accepted once though the leader is killed half-way', async () => {
    const room = await team(async ({ item, index, attempt }) => {
      await room.b.delay(50 + (index % 7) * 10);
      return [10, 50, 90].includes(index) && attempt === 1 ? { status: 'failed', memo: 'Once.' } : { output: item };
    });
    const items = upTo(100).map((at) => `item ${at}`);
    const id = await room.summon([task('fan', [], { for_each: items })]);
    await room.when(id, ({ progress }) => progress.done >= 50);
    room.a.crash();
    await room.a.restart();
    const chain = await room.ended(id);
    expect(outputOf(chain, 'fan')).toEqual(items);
    const accepted = chain.steps
      .slice(1)
      .map(({ history }) => history.filter(({ outcome }) => outcome === 'accepted').length);
    expect(accepted).toEqual(items.map(() => 1));
    expect(outcomes(chain, 'fan[90]')).toContain('failed');
  });
});

describe('groups', () => {
  test('a fan-out of groups has reviews of its own, and each group gives the result of its last step', async () => {
    const { finish, held } = await team(({ step_id, attempt }) =>
      step_id === 'fix[1]/check' && attempt === 1 ? { decision: 'request_revision', feedback: 'Again.' } : undefined,
    );
    const chain = await finish([
      task('list'),
      {
        step_id: 'fix',
        description: 'One bug.',
        depends_on: ['list'],
        for_each: ['x', 'y'],
        steps: [task('patch'), review('check', ['patch'])],
      },
      task('tell', ['fix']),
    ]);
    expect(outcomes(chain, 'fix[1]/patch')).toEqual(['revision_requested', 'accepted']);
    expect(stepOf(chain, 'fix[1]/check').assigned_to).not.toBe(stepOf(chain, 'fix[1]/patch').assigned_to);
    expect(held('fix[1]/patch')).toMatchObject({ item: 'y', part_of: ['One bug.'], inputs: [{ step_id: 'list' }] });
    expect(outputOf(chain, 'fix')).toEqual(['x', 'y']);
    expect(held('tell').inputs).toMatchObject([{ step_id: 'fix[0]', memo: 'fix[0]/patch' }, { step_id: 'fix[1]' }]);
  });

  test('several last steps give an object by ID, and an inner step sees what its group depends on', async () => {
    const { finish, held } = await team(({ step_id }) => ({ output: step_id }));
    const steps = [
      task('one'),
      task('two'),
      task('three', ['two', 'first'], { when: "steps.first.output == 'first'" }),
    ];
    const chain = await finish([task('first'), { step_id: 'g', depends_on: ['first'], steps }, task('last', ['g'])]);
    expect(outputOf(chain, 'g')).toEqual({ one: 'g/one', three: 'g/three' });
    expect(inputIds(held('g/three'))).toEqual(['first', 'g/two']);
    expect(inputIds(held('last'))).toEqual(['g', 'g/one', 'g/three']);
  });

  test('a used plan has parameters of its own, and a template can be used', async () => {
    const { finish, held } = await team();
    const inner = { params: { target: { type: 'string' }, tries: { default: 2 } }, steps: [task('push')] };
    const chain = await finish(
      [
        { step_id: 'ship', ...inner, with: { target: "params.repo + '-prod'" } },
        { step_id: 'note', uses: 'simple_task', description: 'Write the note.' },
      ],
      { params: { repo: { default: 'kelp' } } },
    );
    expect(held('ship/push').params).toEqual({ target: 'kelp-prod', tries: 2 });
    expect(chain.steps.filter(({ parent }) => parent === 'note')).not.toEqual([]);
  });

  test('a review of a fan-out judges each item, and what follows it gets the approved work', async () => {
    const { finish, held } = await team();
    const chain = await finish([
      task('fix', [], { for_each: [1, 2] }),
      review('check', ['fix']),
      task('ship', ['check']),
    ]);
    expect(held('fix[1]/check').subjects).toEqual(['fix[1]/fix']);
    expect(outputOf(chain, 'fix')).toEqual([1, 2]);
    expect(inputIds(held('ship'))).toEqual(['fix[0]', 'fix[1]']);
  });

  test('a denial inside a group stops what builds on the group, and each item is asked about', async () => {
    const { summon, when, ended, a, run } = await team();
    const fan = { step_id: 'fan', for_each: ['eu', 'us'], steps: [task('push', [], { action: 'deploy' })] };
    const id = await summon([fan, task('announce', ['fan'])]);
    await when(id, (chain) => stepOf(chain, 'fan[1]/push')?.waiting?.reason === 'approval');
    for (const { id: request, item } of await run(a.client.listApprovals()))
      await run(item === 'eu' ? a.client.approve(request) : a.client.deny(request));
    expect(statuses(await ended(id))).toMatchObject({
      'fan[0]': 'completed',
      'fan[1]': 'skipped',
      fan: 'skipped',
      announce: 'skipped',
    });
  });

  test('under on_max_retries: skip, a fan-out goes on without the item that failed', async () => {
    const { finish } = await team(({ item, kind }) =>
      item === 2 && kind === 'task' ? { status: 'failed' } : undefined,
    );
    const fan = { step_id: 'fan', for_each: [1, 2, 3], max_retries: 0, steps: [task('do'), review('check', ['do'])] };
    const chain = await finish([fan, task('after', ['fan'])], { on_max_retries: 'skip' });
    expect([outputOf(chain, 'fan'), stepOf(chain, 'after').status]).toEqual([[1, null, 3], 'completed']);
  });
});

describe('repeat', () => {
  const count = ({ inputs }) => ({ output: (inputs.at(-1)?.output ?? 0) + 1 });

  test('each round is given the one before, until the condition holds', async () => {
    const { finish, held } = await team(count);
    const chain = await finish([
      task('grow', [], { repeat: { until: 'output >= 3', max: 5 } }),
      task('after', ['grow']),
    ]);
    expect(chain.steps.map(({ step_id }) => step_id)).toEqual(['grow', 'grow[0]', 'grow[1]', 'grow[2]', 'after']);
    expect(held('after').inputs).toMatchObject([{ step_id: 'grow', output: 3 }]);
  });

  test('it fails after max rounds, and a retry gives it as many again', async () => {
    const { finish, ended, a, run } = await team(count);
    const chain = await finish([task('grow', [], { repeat: { until: 'output >= 4', max: 2 } })]);
    expect(chain.reason).toMatch(/"grow" ran 2 rounds/);
    await run(a.client.retryStep('grow'));
    expect(outputOf(await ended(chain.chain_id), 'grow')).toBe(4);
  });
});

describe('expands', () => {
  const parts = [task('one'), task('two', ['one'])];

  test('its steps run as its children once it is approved, and its dependants wait for them', async () => {
    const { finish, ran, held } = await team(({ expands }) =>
      expands ? { memo: 'The split.', steps: parts } : undefined,
    );
    await finish([task('split', [], { expands: true }), review('check', ['split']), task('merge', ['check'])]);
    expect(ran()).toEqual(['split', 'check', 'split/one', 'split/two', 'merge']);
    expect(inputIds(held('split/one'))).toEqual(['split']);
    expect(inputIds(held('merge'))).toEqual(['check', 'split', 'split/two']);
  });

  test('steps that could not run fail the attempt, as do steps from a step that does not expand', async () => {
    const { finish } = await team(({ attempt }) => (attempt === 1 ? { steps: [task('one', ['oen'])] } : 'None.'));
    const chain = await finish([task('split', [], { expands: true }), task('plain')]);
    expect(chain.steps.map(({ history }) => history[0].detail)).toEqual([
      expect.stringMatching(/unknown step, "oen"/),
      expect.stringMatching(/only the result of a step with "expands"/),
    ]);
    expect(chain.status).toBe('completed');
  });

  test('an action among them is gated even in an autonomous mission', async () => {
    const steps = [task('post', [], { action: 'publish' })];
    const { a, run, when } = await team(({ expands }) => (expands ? { steps } : undefined));
    const mission = { goal: 'G', policy: 'autonomous', steps: [task('split', [], { expands: true })] } as const;
    const { id } = await run(a.client.createMission(mission));
    await run(a.client.waitForMission(id, { timeoutMs: 500 }).catch(() => {}));
    await when(`${id}.1`, (chain) => stepOf(chain, 'split/post')?.waiting?.reason === 'approval');
  });
});

describe('a verification that names its subjects', () => {
  test('sends the work back with its output, needs no second agent, and keeps its own result', async () => {
    const { finish, held } = await team(({ step_id, attempt }) => {
      if (step_id !== 'confirm') return undefined;
      if (attempt === 1) throw new Error('The runner crashed.');
      return attempt === 2 ? { status: 'failed', memo: '1 test fails.' } : { memo: 'All pass.', output: 12 };
    });
    const confirm = task('confirm', ['fix'], { kind: 'verification', reviews: ['fix'] });
    const chain = await finish([task('fix'), confirm, review('one', ['fix'])]);
    expect(outcomes(chain, 'fix')).toEqual(['revision_requested', 'accepted']);
    expect(held('fix').feedback).toEqual(['1 test fails.']);
    expect(stepOf(chain, 'confirm').result).toMatchObject({ memo: 'All pass.', output: 12 });
  });
});
