import { describe, expect, test } from 'vitest';
import { hashOf, hashOfParts } from '../src/protocol/codec.js';
import { idOf } from '../src/protocol/ids.js';
import type { Signed } from '../src/protocol/signed.js';
import { verifyHistory } from '../src/verify/verify.js';
import { ann, approver, bob, cat, claimOf, Forge, leader, type StepSpec, type Terms } from './support/forge.js';

const review = (step_id: string, ...reviews: string[]) => ({ step_id, kind: 'review', depends_on: reviews, reviews });

const ONE = [{ step_id: 'a' }];
const PAIR = [{ step_id: 'a' }, { step_id: 'b', depends_on: ['a'] }];
const REVIEWED = [{ step_id: 'a' }, review('check', 'a')];
const DUAL = [...REVIEWED, review('recheck', 'a')];
const GATED = [{ step_id: 'a', action: 'publish' }];

/** Tells one story twice. The honest telling must verify, and the one with the cheat must give this problem. */
function exposes(
  title: string,
  problem: RegExp,
  steps: StepSpec[],
  story: (log: Forge, cheats: boolean) => unknown,
  terms?: Terms,
): void {
  const tell = (cheats: boolean) => {
    const log = new Forge(steps, terms);
    story(log, cheats);
    return verifyHistory(log.commit().history);
  };
  test(title, () => {
    expect(tell(false)).toEqual({ ok: true, problems: [] });
    expect(tell(true)).toEqual({ ok: false, problems: expect.arrayContaining([expect.stringMatching(problem)]) });
  });
}

describe('Transcripts', () => {
  const transcript = { text: 'Working' };
  const late = { type: 'transcript', step: 'a', grant: 1, transcript };

  exposes(
    'a transcript that differs from the signed one',
    /^Attributable: .*not hold the transcript/,
    ONE,
    (log, cheats) =>
      log
        .claim(ann, 'a')
        .submit(ann, 'a', 'Done', { transcript })
        .write('transcripts', '1:a', cheats ? { text: 'Idle' } : transcript)
        .complete('a'),
  );

  exposes('a transcript that nobody signed', /^Attributable: .*transcript that nobody signed/, ONE, (log, cheats) => {
    log.claim(ann, 'a').write('transcripts', '1:a', transcript);
    if (!cheats) log.act(ann, late);
  });

  exposes("a transcript of another agent's attempt", /^Attributable: .*did not hold the grant/, ONE, (log, cheats) =>
    log
      .claim(ann, 'a')
      .write('transcripts', '1:a', transcript)
      .act(cheats ? bob : ann, late),
  );

  exposes('a replaced transcript', /^Final: .*transcript was replaced/, ONE, (log, cheats) => {
    log.claim(ann, 'a').write('transcripts', '1:a', transcript).act(ann, late);
    if (cheats) log.commit().write('transcripts', '1:a', { text: 'Idle' });
  });
});

describe('Exclusive', () => {
  exposes(
    'two holders at once',
    /^Exclusive: commit 2, step "a": grant 1 is running beside grant 2/,
    ONE,
    (log, cheats) => {
      log.claim(ann, 'a').commit();
      if (!cheats) log.mark('a', 'pending', 'lost');
      log.claim(bob, 'a');
    },
  );

  exposes('a result from an agent that never held the step', /^Exclusive: .*did not hold grant 1/, ONE, (log, cheats) =>
    log
      .claim(ann, 'a')
      .commit()
      .submit(cheats ? bob : ann, 'a')
      .complete('a'),
  );

  for (const isOneCommit of [false, true]) {
    exposes(
      `a late result after the next grant, in ${isOneCommit ? 'one commit' : 'two'}`,
      /^Exclusive: .*after a later grant/,
      ONE,
      (log, cheats) => {
        log.claim(ann, 'a').commit().mark('a', 'pending', 'lost');
        if (cheats) log.claim(bob, 'a');
        if (!isOneCommit) log.commit();
        log.submit(ann, 'a', 'Late', { grant: 1 }).complete('a');
      },
    );
  }

  exposes('a result after a timeout', /^Exclusive: .*which had ended/, ONE, (log, cheats) =>
    log
      .claim(ann, 'a')
      .commit()
      .mark('a', 'pending', cheats ? 'timed_out' : 'lost')
      .commit()
      .submit(ann, 'a')
      .complete('a'),
  );

  exposes('a step shown as held by another', /^Exclusive: .*who holds it/, ONE, (log, cheats) =>
    log.claim(ann, 'a').write('steps', 'a', { agent: (cheats ? bob : ann).did }),
  );

  exposes('a fencing token that falls back', /^Exclusive: .*shows grant 0, but its latest is 1/, ONE, (log, cheats) =>
    log
      .claim(ann, 'a')
      .commit()
      .mark('a', 'pending', 'lost', { grant: cheats ? 0 : 1 }),
  );
});

describe('Final', () => {
  const afterFinishing = (title: string, problem: RegExp, cheat: (log: Forge) => unknown) =>
    exposes(title, problem, ONE, (log, cheats) => log.finish(ann, 'a') && cheats && cheat(log));

  afterFinishing('a completed step reopened', /^Final: commit 3, step "a": it was completed/, (log) =>
    log.write('steps', 'a', { status: 'pending' }),
  );
  afterFinishing('a result replaced', /^Final: .*step "a": its result was replaced/, (log) =>
    log.write('results', '1:a', { memo: 'Other' }),
  );
  afterFinishing('a result deleted', /^Final: .*"1:a" in results was deleted/, (log) =>
    log.doc.getMap('results').delete('1:a'),
  );
  afterFinishing('the header rewritten', /^Final: .*header/, (log) => log.write('header', 'only', { lease_ms: 1 }));
  afterFinishing('an attempt credited to another', /^Final: .*was rewritten/, (log) =>
    log.write('attempts', '1:a', { agent: bob.did }),
  );

  exposes('a grant after a cancel', /^Final: .*granted after the chain was cancelled/, ONE, (log, cheats) => {
    log.act(leader, { type: 'cancel' });
    log.write('progress', 'only', { status: 'cancelled' }).commit();
    if (cheats) log.claim(ann, 'a');
  });

  exposes('a denial turned into an approval', /^Final: .*was denied/, GATED, (log, cheats) => {
    const request = log.request('a', 'publish');
    log.answer(approver, request, 'deny').write('steps', 'a', { status: 'skipped', grant: 0 }).commit();
    if (cheats) log.answer(approver, request);
  });

  test('a fork is reported once, with both hashes', () => {
    const kept = new Forge(ONE).finish(ann, 'a');
    const dropped = new Forge(ONE).finish(bob, 'a');
    const [keptHash, droppedHash] = [kept, dropped].map(({ commits }) => hashOf((commits[1] as Signed).body));
    expect(verifyHistory({ ...kept.history, forks: dropped.commits }).problems).toEqual([
      `Final: commit 1: the log forked: its leader signed both ${keptHash} (kept) and ${droppedHash} (dropped).`,
    ]);
  });

  test('a stranger cannot frame the leader with a fork', () => {
    const forks = new Forge(ONE).commit({}, bob).commits.slice(1);
    const { problems } = verifyHistory({ ...new Forge(ONE).finish(ann, 'a').history, forks });
    expect(problems).toEqual([expect.stringMatching(/^Intact: .*not a commit by this log's leader/)]);
  });
});

describe('Attributable', () => {
  exposes(
    "an act signed in another's name",
    /^Attributable: commit 1: .*not signed by whom it names/,
    ONE,
    (log, cheats) => {
      const claim = { type: 'claim', boot: '1', standing: false, capabilities: [] };
      log.grant(ann, 'a', log.act(cheats ? leader : ann, claim, { by: ann.did }), false);
    },
  );

  exposes('a commit by a member', /^Attributable: commit 1: .*does not lead/, ONE, (log, cheats) =>
    log.claim(ann, 'a').commit({}, cheats ? ann : leader),
  );

  exposes(
    'a result in other words',
    /^Attributable: commit 2, step "a": the doc does not hold the result/,
    ONE,
    (log, cheats) =>
      log
        .claim(ann, 'a')
        .commit()
        .submit(ann, 'a', 'Unsafe')
        .write('results', '1:a', { memo: cheats ? 'Safe' : 'Unsafe' })
        .complete('a'),
  );

  exposes('a result that nobody signed', /^Attributable: .*nobody signed/, ONE, (log, cheats) => {
    log.claim(ann, 'a').commit().submit(ann, 'a').complete('a');
    if (cheats) log.acts.pop();
  });

  exposes('a failure shown as a success', /^Attributable: .*no signed result/, ONE, (log, cheats) => {
    log.claim(ann, 'a').commit().submit(ann, 'a', 'Broke', { status: 'failed' });
    if (cheats) log.complete('a');
  });

  exposes(
    'a result accepted and then ignored',
    /^Attributable: .*set aside with no verdict/,
    REVIEWED,
    (log, cheats) => {
      log.claim(ann, 'a').commit().submit(ann, 'a').commit();
      if (cheats) log.mark('a', 'pending', 'withdrawn');
    },
  );

  exposes(
    'a rejection that changes nothing',
    /^Attributable: .*reject was left without its effect/,
    REVIEWED,
    (log, cheats) => {
      log
        .claim(ann, 'a')
        .submit(ann, 'a')
        .claim(bob, 'check')
        .commit()
        .review(bob, 'check', ['a'], { decision: 'reject' });
      if (cheats) log.mark('a', 'submitted', 'submitted');
    },
  );

  exposes("a grant on another's standing claim", /^Attributable: .*answers no open claim/, ONE, (log, cheats) => {
    const claim = log.standingClaim(ann);
    log.commit().grant(cheats ? bob : ann, 'a', claim);
  });

  for (const [what, problem, claim] of [
    ["another's claim to the leader", /^Attributable: .*answers no open claim/, claimOf(bob, ['code'])],
    ['a claim to another leader', /^Attributable: .*another leader/, claimOf(ann, ['code'], { leader: bob.did })],
    ['a claim from another room', /^Attributable: .*signed in this room/, claimOf(ann, ['code'], { room: 'other' })],
    ['a forged claim', /^Attributable: .*signed in this room/, claimOf(ann, ['code'], {}, bob)],
    [
      'a claim under the ID of another',
      /^Attributable: .*signed in/,
      { ...claimOf(ann), id: claimOf(ann, ['code']).id },
    ],
    ['a claim that lacks a capability', /^Order: .*did not claim/, claimOf(ann)],
  ] as const) {
    exposes(
      `a grant on ${what}`,
      problem,
      [{ step_id: 'a', requirements: { capabilities: ['code'] } }],
      (log, cheats) => log.grant(ann, 'a', log.keep(cheats ? claim : claimOf(ann, ['code']))),
    );
  }

  exposes(
    'one claim by hand, two grants',
    /^Attributable: .*answers no open claim/,
    [...ONE, { step_id: 'b' }],
    (log, cheats) => {
      const claim = log.act(ann, { type: 'claim', boot: '1', standing: false, capabilities: [] });
      log.grant(ann, 'a', claim, false);
      if (cheats) log.grant(ann, 'b', claim, false);
    },
  );

  exposes('a claim accepted and not granted', /^Attributable: .*nothing granted/, ONE, (log, cheats) =>
    cheats ? log.act(ann, { type: 'claim', boot: '1', standing: false, capabilities: [] }) : log.claim(ann, 'a'),
  );

  exposes('capabilities added to a standing claim', /^Attributable: .*standing claim/, ONE, (log, cheats) => {
    log.standingClaim(ann, ['read']);
    if (cheats) log.write('claims', ann.did, { capabilities: ['read', 'deploy'] });
  });

  exposes(
    'an act applied twice',
    /^Attributable: commit 3, step "a": .*applied again, after commit 2/,
    ONE,
    (log, cheats) => {
      const start = log.claim(ann, 'a').commit().sign(ann, { type: 'start', step: 'a', grant: 1 });
      log.write('steps', 'a', { status: 'executing' }).commit({ acts: [start] });
      if (cheats) log.commit({ acts: [start] });
    },
  );

  exposes('a release that nobody signed', /^Attributable: .*shown as released/, ONE, (log, cheats) => {
    log.claim(ann, 'a').commit().mark('a', 'pending', 'released');
    if (!cheats) log.act(ann, { type: 'release', step: 'a', grant: 1, cause: 'released' });
  });

  exposes('a release ignored', /^Attributable: .*release .* without its effect/, ONE, (log, cheats) => {
    log.claim(ann, 'a').commit().act(ann, { type: 'release', step: 'a', grant: 1, cause: 'released' });
    if (!cheats) log.mark('a', 'pending', 'released');
  });

  exposes('a cancel by a stranger', /^Attributable: .*neither leader nor approver/, ONE, (log, cheats) =>
    log.write('progress', 'only', { status: 'cancelled' }).act(cheats ? bob : approver, { type: 'cancel' }),
  );

  exposes('a cancel that nobody signed', /^Attributable: .*nobody signed a cancel/, ONE, (log, cheats) => {
    log.write('progress', 'only', { status: 'cancelled' });
    if (!cheats) log.act(leader, { type: 'cancel' });
  });

  for (const [type, status] of [
    ['retry', 'pending'],
    ['skip', 'skipped'],
  ]) {
    exposes(`a ${type} that nobody signed`, new RegExp(`^Attributable: .*no signed ${type}`), ONE, (log, cheats) => {
      log.claim(ann, 'a').commit().mark('a', 'failed', 'timed_out').commit().write('steps', 'a', { status });
      if (!cheats) log.act(approver, { type, step: 'a', grant: 1 });
    });
  }

  exposes(
    'a review and its subject skipped on account of each other',
    /^Attributable: .*no signed skip/,
    REVIEWED,
    (log, cheats) => {
      if (!cheats) log.claim(ann, 'a').commit().mark('a', 'skipped', 'timed_out');
      for (const step of ['a', 'check']) log.write('steps', step, { status: 'skipped', grant: log.grantOf(step) });
    },
    { on_max_retries: 'skip' },
  );
});

describe('Independent', () => {
  const selfReview = (log: Forge, cheats: boolean) => {
    const reviewer = cheats ? ann : bob;
    log
      .claim(ann, 'a')
      .submit(ann, 'a')
      .claim(reviewer, 'check')
      .review(reviewer, 'check', ['a'])
      .complete('a', 'check');
  };
  exposes('a self-review', /^Independent: commit 1, step "check": .*its own work/, REVIEWED, selfReview);

  test('a plan may allow self-review', () => {
    const log = new Forge(REVIEWED, { allow_self_review: true });
    selfReview(log, true);
    expect(verifyHistory(log.commit().history).problems).toEqual([]);
  });

  exposes(
    'a review granted to the author of the draft that was revised',
    /^Independent: .*its own work/,
    REVIEWED,
    (log, cheats) => {
      log.claim(ann, 'a').submit(ann, 'a').claim(bob, 'check');
      log.review(bob, 'check', ['a'], { decision: cheats ? 'request_revision' : 'reject' }).commit();
      log.claim(cat, 'a').submit(cat, 'a').claim(ann, 'check');
    },
  );

  exposes('two reviews by one DID', /^Independent: .*step "recheck": .*twice/, DUAL, (log, cheats) => {
    const second = cheats ? bob : cat;
    log.claim(ann, 'a').submit(ann, 'a').claim(bob, 'check').review(bob, 'check', ['a']).commit();
    log.claim(second, 'recheck').review(second, 'recheck', ['a']).complete('a', 'check', 'recheck');
  });
});

describe('Gated', () => {
  const UNAPPROVED = /^Gated: commit \d, step "\w": grant \d has no unspent approval/;

  exposes('a grant while the request is open', UNAPPROVED, GATED, (log, cheats) => {
    const request = log.request('a', 'publish');
    if (!cheats) log.answer(approver, request);
    log.claim(ann, 'a');
  });

  exposes('an approval that comes after the grant', UNAPPROVED, GATED, (log, cheats) => {
    const request = log.request('a', 'publish');
    return cheats ? log.claim(ann, 'a').answer(approver, request) : log.answer(approver, request).claim(ann, 'a');
  });

  exposes('an approval by the leader, who is no approver', /^Gated: .*not an approver/, GATED, (log, cheats) =>
    log.answer(cheats ? leader : approver, log.request('a', 'publish')).claim(ann, 'a'),
  );

  exposes('an approval that nobody signed', /^Gated: .*nobody signed/, GATED, (log, cheats) => {
    log.answer(approver, log.request('a', 'publish'));
    if (cheats) log.acts.pop();
  });

  exposes('an approval of another action', UNAPPROVED, GATED, (log, cheats) =>
    log.answer(approver, log.request('a', cheats ? 'preview' : 'publish')).claim(ann, 'a'),
  );

  exposes(
    'a request that shows one action and is signed as another',
    /^Gated: .*other than its ID/,
    GATED,
    (log, cheats) => log.write('approvals', log.request('a', 'publish'), { action: cheats ? 'preview' : 'publish' }),
  );

  exposes(
    'an approval of other inputs',
    UNAPPROVED,
    [...ONE, { step_id: 'b', depends_on: ['a'], action: 'publish' }],
    (log, cheats) =>
      log
        .finish(ann, 'a')
        .answer(approver, log.request('b', 'publish', cheats ? [] : ['a']))
        .claim(ann, 'b'),
  );

  exposes('an approval used again after its holder vanished', UNAPPROVED, GATED, (log, cheats) => {
    log.answer(approver, log.request('a', 'publish')).claim(ann, 'a').commit().mark('a', 'pending', 'lost');
    if (!cheats) log.write('steps', 'a', { round: 1 }).answer(approver, log.request('a', 'publish', [], 1));
    log.claim(bob, 'a');
  });

  exposes(
    'an approval used again after a failure that the holder never reported',
    /^Attributable: .*shown as failed/,
    GATED,
    (log, cheats) => {
      log.answer(approver, log.request('a', 'publish')).claim(ann, 'a').commit();
      (cheats ? log.mark('a', 'pending', 'failed') : log.submit(ann, 'a', 'Broke', { status: 'failed' })).claim(
        bob,
        'a',
      );
    },
  );

  exposes(
    'a step without an action, where every step is gated',
    UNAPPROVED,
    ONE,
    (log, cheats) => (cheats ? log : log.answer(approver, log.request('a', 'run_step'))).claim(ann, 'a'),
    { gates: 'every_step' },
  );

  exposes(
    'a listed action, beside one that is not',
    UNAPPROVED,
    [...GATED, { step_id: 'b', action: 'preview' }],
    (log, cheats) => log.claim(ann, cheats ? 'a' : 'b'),
    { gates: ['publish'] },
  );

  exposes(
    'a denial that spares what depends on the step',
    /^Gated: .*step "b": .*despite a denial/,
    [...GATED, { step_id: 'b', depends_on: ['a'] }],
    (log, cheats) => {
      log.answer(approver, log.request('a', 'publish'), 'deny');
      for (const step of cheats ? ['a'] : ['a', 'b']) log.write('steps', step, { status: 'skipped', grant: 0 });
    },
  );
});

describe('Order', () => {
  exposes(
    'a grant before its dependency, within one commit',
    /^Order: commit 2, step "b": .*before "a"/,
    PAIR,
    (log, cheats) => {
      log.claim(ann, 'a').commit();
      return cheats
        ? log.claim(bob, 'b').submit(ann, 'a').complete('a')
        : log.submit(ann, 'a').complete('a').claim(bob, 'b');
    },
  );

  exposes(
    'a grant on work that is still under review',
    /^Order: .*step "b": .*before "a"/,
    [...PAIR, review('check', 'a')],
    (log, cheats) =>
      log
        .claim(ann, 'a')
        .submit(ann, 'a')
        .commit()
        .claim(bob, cheats ? 'b' : 'check'),
  );

  exposes(
    'a grant without the capability',
    /^Order: .*capability "deploy"/,
    [{ step_id: 'a', requirements: { capabilities: ['deploy'] } }],
    (log, cheats) => log.grant(ann, 'a', log.standingClaim(ann, cheats ? ['read'] : ['deploy'])),
  );

  exposes('completion on one review of two', /^Order: .*"recheck" has not approved/, DUAL, (log, cheats) => {
    log.claim(ann, 'a').submit(ann, 'a').claim(bob, 'check').review(bob, 'check', ['a']).complete('a', 'check');
    if (!cheats) log.claim(cat, 'recheck').review(cat, 'recheck', ['a']).complete('recheck');
  });

  exposes('an approval of the first draft put to the second', /^Order: .*about other work/, DUAL, (log, cheats) => {
    log.claim(ann, 'a').submit(ann, 'a').claim(bob, 'check').claim(cat, 'recheck').commit();
    const inputs = log.digest('recheck', ['a']);
    log
      .review(bob, 'check', ['a'], { decision: 'request_revision' })
      .claim(ann, 'a')
      .submit(ann, 'a', 'Second')
      .commit();
    log.review(cat, 'recheck', ['a'], cheats ? { inputs } : {});
  });

  exposes(
    'a chain completed with a step undone',
    /^Order: .*step "b": the chain completed without it/,
    PAIR,
    (log, cheats) =>
      (cheats ? log.finish(ann, 'a') : log.finish(ann, 'a').finish(bob, 'b')).write('progress', 'only', {
        status: 'completed',
      }),
  );
});

describe("a chain's budget", () => {
  function ask(log: Forge): string {
    const id = idOf('approval', hashOfParts(log.id, 'It is spent', 0));
    log.write('requests', id, { details: 'It is spent', status: 'open' }).commit();
    return id;
  }
  function answer(log: Forge, approval: string, type: 'approve' | 'deny' = 'approve', by = approver): Forge {
    const status = type === 'approve' ? 'approved' : 'denied';
    return log.write('requests', approval, { status, decided_by: by.did, act: log.act(by, { type, approval }) });
  }
  for (const [budget, problem] of [
    [{ maxSteps: 1 }, /^Gated: .*2 steps were granted on a budget of 1/],
    [{ maxCost: 1 }, /^Gated: .*after maxCost was spent/],
  ] as const) {
    const story = (log: Forge, cheats: boolean) => {
      log.claim(ann, 'a').commit().submit(ann, 'a', 'Done', { cost: 1 }).complete('a').commit();
      (cheats ? log : answer(log, ask(log))).claim(ann, 'b');
    };
    exposes(`a grant past ${JSON.stringify(budget)}`, problem, PAIR, story, { budget });
  }
  exposes("a renewal on the leader's own word", /^Gated: .*not an approver/, ONE, (log, cheats) =>
    answer(log, ask(log), 'approve', cheats ? leader : approver),
  );
  exposes('a grant before the answer', /^Order: .*budget request was open/, ONE, (log, cheats) => {
    const id = ask(log);
    return cheats ? answer(log.claim(ann, 'a'), id) : answer(log, id).claim(ann, 'a');
  });
  exposes('a denial that ends nothing', /^Gated: .*the chain goes on/, ONE, (log, cheats) =>
    answer(log, ask(log), 'deny').write('progress', 'only', { status: cheats ? 'running' : 'cancelled' }),
  );
  exposes('late usage other than was signed', /^Attributable: .*does not hold the usage/, ONE, (log, cheats) => {
    log.claim(ann, 'a').commit().mark('a', 'pending', 'timed_out').commit();
    const act = log.act(ann, { type: 'usage', step: 'a', grant: 1, cost: 2 });
    log.write('usage', '1:a', { act, cost: cheats ? 1 : 2 });
  });
  exposes(
    'usage of a superseded act that there never was',
    /^Attributable: .*superseded usage/,
    ONE,
    (log, cheats) => cheats && log.write('superseded_usage', 'none', { step: 'a', cost: 1 }),
  );
});
