import type { VNode } from 'preact';
import { Link } from 'wouter-preact';
import type { MissionInfo } from '../../../src/operations/missions.js';
import { useAction } from '../../api/action.js';
import { call, type Output } from '../../api/client.js';
import { useDraft } from '../../state/draft.js';
import { Form, FormProblem } from '../../ui/form.js';
import { ParamFields } from '../chains/param-fields.js';
import { typedArgs } from '../chains/typed-args.js';
import { Dialog } from './dialog.js';

export type Run = Output<'runMission'>;

interface Props {
  mission: MissionInfo;
  onAsked(run: Run): void;
}

function RunForm({ mission, onAsked, close }: Props & { close(): void }): VNode {
  const { id, params = {}, args, status, cycles } = mission;
  const [values, setValues, discard] = useDraft<Record<string, string>>(`run:${id}`, {});
  const run = useAction(async () => {
    onAsked(await call('runMission', { id, args: await typedArgs(params, values) }));
    discard();
    close();
  });
  return (
    <Form class="stack" error={run.error} onSubmit={() => run.isBusy || run.run()}>
      <p>
        It counts toward the budget, and leaves the schedule as it is.{' '}
        {status === 'paused'
          ? 'The mission is paused, so the cycle starts only when it goes on.'
          : cycles.at(-1)?.status === 'running' && 'A cycle is running, so this one starts after it.'}
      </p>
      <ParamFields params={params} args={args} values={values} onChange={setValues} />
      <FormProblem />
      <div class="row">
        <button type="submit" class="primary" aria-disabled={run.isBusy}>
          Run a cycle
        </button>
        <button type="button" onClick={close}>
          Not now
        </button>
      </div>
    </Form>
  );
}

export function RunNow(props: Props): VNode {
  return (
    <Dialog opener="Run now…" title="Run a cycle now?">
      {(close) => <RunForm {...props} close={close} />}
    </Dialog>
  );
}

/** What has become of the run that was asked for on this page. */
export function RunNote({ mission, run }: { mission: MissionInfo; run: Run }): VNode {
  const started = mission.cycles.find(({ key }) => key === run.key);
  const cycle = mission.waitingRuns?.find(({ key }) => key === run.key)?.cycle ?? run.cycle;
  let text = `Your run will be cycle ${cycle}. It has not started yet.`;
  if (cycle === undefined) text = 'Your run is queued on this node until the leader is back.';
  if (mission.endedAt !== undefined) text = 'The mission ended before your run could start.';
  return (
    <p class="note idle" role="status">
      {started ? (
        <>
          Your run is <Link href={`/chains/${started.chain_id}`}>cycle {started.cycle}</Link>.
        </>
      ) : (
        text
      )}
    </p>
  );
}
