import type { VNode } from 'preact';
import { useEffect, useMemo } from 'preact/hooks';
import type { Chain } from '../../../src/operations/shapes.js';
import { counted } from '../../../src/protocol/counted.js';
import { money } from '../../../src/views/spent-text.js';
import { useQuery } from '../../api/query.js';
import { useParam } from '../../state/address.js';
import { Agent } from '../../ui/agent.js';
import { Loaded } from '../../ui/page.js';
import { duration } from '../../ui/time.js';
import { hasEnded } from './steps.js';
import { lengthOf, type TimeSpent, timeSpent } from './time-spent.js';
import { Bar, costText, ORDERS, type Order, StepRows } from './timeline-rows.js';
import './timeline.css';

const REFRESH_MS = 2_000;
/** Less than this is the rounding of a sum. */
const LEAST_COST = 1e-8;

interface Props {
  chain: Chain;
  onOpen(stepId: string): void;
}

/** What the chain has spent outside its attempts. */
function otherCosts({ spent, planning }: Chain, { total }: TimeSpent): [label: string, cost: number][] {
  const planned = planning?.cost ?? 0;
  const costs: [string, number][] = [
    ['Planning', planned],
    ['Work lost in a fork', (spent.cost ?? 0) - planned - (total.cost ?? 0)],
  ];
  return costs.filter(([, cost]) => cost > LEAST_COST);
}

function totalCost({ spent }: Chain, { total }: TimeSpent): string {
  return costText({ cost: spent.cost ?? total.cost, unreported: total.unreported });
}

function Overview({ chain, time }: { chain: Chain; time: TimeSpent }): VNode {
  const { whole, busy, total } = time;
  const [wholeMs, busyMs] = [lengthOf([whole]), lengthOf(busy)];
  return (
    <section class="card" aria-label="In all">
      <dl class="time-totals">
        <div>
          <dt>{hasEnded(chain) ? 'Took' : 'So far'}</dt>
          <dd>{duration(wholeMs)}</dd>
        </div>
        <div>
          <dt class="working">With an agent</dt>
          <dd>{duration(busyMs)}</dd>
        </div>
        <div>
          <dt class="waiting">Only waiting</dt>
          <dd>{duration(wholeMs - busyMs)}</dd>
        </div>
        <div>
          <dt>Cost</dt>
          <dd>{totalCost(chain, time)}</dd>
        </div>
      </dl>
      <Bar whole={whole} working={busy} waiting={[whole]} />
      {total.unreported > 0 && (
        <p class="muted">
          The cost of {total.unreported.toLocaleString('en')} of {counted(total.attempts, 'attempt')} has not been
          reported.
        </p>
      )}
    </section>
  );
}

function Footer({ chain, time, first }: { chain: Chain; time: TimeSpent; first: VNode }): VNode {
  return (
    <tfoot>
      {otherCosts(chain, time).map(([label, cost]) => (
        <tr key={label}>
          <th scope="row">{label}</th>
          <td colSpan={4}>{money(cost)}</td>
        </tr>
      ))}
      <tr class="total">
        <th scope="row">Total</th>
        {first}
        <td>{duration(time.total.workingMs)}</td>
        <td>{totalCost(chain, time)}</td>
      </tr>
    </tfoot>
  );
}

function BySteps({ chain, time, onOpen }: Props & { time: TimeSpent }): VNode {
  const [asked, setOrder] = useParam('order', 'start');
  const order = (Object.hasOwn(ORDERS, asked) ? asked : 'start') as Order;
  const waited = (
    <>
      <td class="when" />
      <td>{duration(time.total.waitingMs)}</td>
    </>
  );
  return (
    <section class="card">
      <div class="page-head">
        <h2>By step</h2>
        <label class="row">
          Order
          <select value={order} onChange={({ currentTarget }) => setOrder(currentTarget.value, { replace: true })}>
            {Object.entries(ORDERS).map(([name, { label }]) => (
              <option key={name} value={name}>
                {label}
              </option>
            ))}
          </select>
        </label>
      </div>
      <table class="time-table by-step" aria-label="By step">
        <thead>
          <tr>
            <th scope="col">Step</th>
            <th scope="col" class="when">
              <span>0</span> <span>{duration(lengthOf([time.whole]))}</span>
            </th>
            <th scope="col">Waiting</th>
            <th scope="col">Working</th>
            <th scope="col">Cost</th>
          </tr>
        </thead>
        <tbody>
          <StepRows rows={time.steps} whole={time.whole} order={order} depth={0} onOpen={onOpen} />
        </tbody>
        <Footer chain={chain} time={time} first={waited} />
      </table>
      <small class="muted">
        A step waits from when it could start until an agent takes it. Steps overlap, so their sums can exceed the
        chain's own time.
      </small>
    </section>
  );
}

function ByAgents({ chain, time }: { chain: Chain; time: TimeSpent }): VNode {
  const agents = [...time.agents].sort(([, a], [, b]) => b.workingMs - a.workingMs);
  return (
    <section class="card">
      <h2>By agent</h2>
      <table class="time-table" aria-label="By agent">
        <thead>
          <tr>
            <th scope="col">Agent</th>
            <th scope="col">Attempts</th>
            <th scope="col">Working</th>
            <th scope="col">Cost</th>
          </tr>
        </thead>
        <tbody>
          {agents.map(([did, tally]) => (
            <tr key={did}>
              <th scope="row">
                <Agent did={did} />
              </th>
              <td>{tally.attempts.toLocaleString('en')}</td>
              <td>{duration(tally.workingMs)}</td>
              <td>{costText(tally)}</td>
            </tr>
          ))}
        </tbody>
        <Footer chain={chain} time={time} first={<td>{time.total.attempts.toLocaleString('en')}</td>} />
      </table>
    </section>
  );
}

function LoadedTimeline({ chain, onOpen }: Props): VNode {
  const time = useMemo(() => timeSpent(chain, Date.now()), [chain]);
  return (
    <div class="stack chain-timeline">
      <Overview chain={chain} time={time} />
      <BySteps chain={chain} time={time} onOpen={onOpen} />
      <ByAgents chain={chain} time={time} />
    </div>
  );
}

/** Where a chain's time and money went, by step and by agent. */
export function Timeline({ chain: { chain_id }, onOpen }: Props): VNode {
  // Events carry no attempts, so the page's own copy of a long chain lacks the latest ones.
  const query = useQuery(
    'getChain',
    { chain_id, maxMemoBytes: 0 },
    { on: (event) => event.type === 'chain' && event.chain_id === chain_id },
  );
  const isOver = query.data !== undefined && hasEnded(query.data);
  useEffect(() => {
    const ticking = isOver ? undefined : setInterval(() => document.hidden || query.refresh(), REFRESH_MS);
    return () => clearInterval(ticking);
  }, [isOver]);
  return <Loaded query={query}>{(chain) => <LoadedTimeline chain={chain} onOpen={onOpen} />}</Loaded>;
}
