import type { Command } from 'commander';
import { SocietyError } from '../../errors.js';
import type { SocietyClient } from '../../operations/client.js';
import type { Paging } from '../../operations/paging.js';
import type { Approval } from '../../operations/shapes.js';
import { examples } from '../flags.js';
import { resolveAmong, shortId } from '../ids.js';
import type { Invocation } from '../invocation.js';
import { tellOfPage, withPagingFlags } from '../paging-flags.js';
import { approvalLines, askToApprove, shouldConfirm } from '../terminal/approval-view.js';
import { agentNames } from '../terminal/status.js';
import { tell } from '../terminal/streams.js';
import { table } from '../terminal/table.js';
import { timestamp } from '../terminal/text.js';
import { receiptLines } from './step.js';

const FULL_ID = /^approval_[0-9a-f]{32}$/;

async function findOpen(client: SocietyClient, typed: string): Promise<Approval> {
  const open = await client.listApprovals();
  const id = resolveAmong(
    open.map((one) => one.id),
    typed,
    'open request',
    'approvals',
  );
  return open.find((one) => one.id === id) as Approval;
}

/** A full ID is passed on unresolved, so that the node can say what became of a request that is no longer open. */
async function idOf(client: SocietyClient, typed: string): Promise<string> {
  const isWhole = FULL_ID.test(typed);
  const request = isWhole
    ? (await client.listApprovals()).find(({ id }) => id === typed)
    : await findOpen(client, typed);
  if (!request) return typed;
  // The node would refuse too, but only after the question on the terminal, and with no names.
  if (request.approvers.includes(client.did)) return request.id;
  const approvers = request.approvers.map(await agentNames(client)).join(' or ');
  throw new SocietyError('not_authorized', `This node is not an approver of that request. Ask ${approvers}.`);
}

async function withArtifacts(client: SocietyClient, approval: Approval): Promise<Approval> {
  const artifacts = approval.inputs
    .flatMap((input) => [input, ...(input.subjects ?? [])])
    .flatMap((input) => input.artifacts);
  for (const artifact of artifacts)
    if (!artifact.kind) artifact.content ??= (await client.getArtifact(artifact.cid)).content;
  return approval;
}

async function list(cli: Invocation, client: SocietyClient): Promise<void> {
  const [approvals, nameOf] = await Promise.all([client.listApprovals(), agentNames(client)]);
  const rows = approvals.map(({ id, action, step_id = '', chain_id, mission_id = '', asked_at, approvers, queued }) => [
    shortId(id),
    action,
    step_id,
    shortId(chain_id ?? mission_id),
    timestamp(asked_at),
    approvers.includes(client.did)
      ? `this node${queued ? `: ${queued.status}, and queued for the leader` : ''}`
      : approvers.map(nameOf).join(', '),
  ]);
  cli.print(approvals, () => table(rows, ['ID', 'ACTION', 'STEP', 'IN', 'ASKED', 'APPROVER']));
  if (approvals.length === 0) tell('Nothing waits for approval.');
  else if (!cli.isJson) tell('To read one with its inputs: society-node approvals ID');
}

async function listHistory(cli: Invocation, client: SocietyClient, paging: Paging<string>): Promise<void> {
  const all = paging.after === undefined ? [] : (await client.listApprovalHistory()).map(({ id }) => id);
  const after = paging.after && resolveAmong(all, paging.after, 'verdict', 'verdicts');
  const [history, nameOf] = await Promise.all([client.listApprovalHistory({ ...paging, after }), agentNames(client)]);
  const rows = history.map(({ id, action, step_id = '', status, decided_by, decided_at, reason = '' }) => [
    ...[shortId(id), action, step_id, status, nameOf(decided_by)],
    ...[decided_at === undefined ? '' : timestamp(decided_at), reason],
  ]);
  cli.print(history, () => table(rows, ['ID', 'ACTION', 'STEP', 'VERDICT', 'BY', 'WHEN', 'WHY']));
  tellOfPage(
    history.map(({ id }) => id),
    paging,
    'Nothing has been approved or denied.',
  );
}

export function addApprovalCommands(program: Command, cli: Invocation): void {
  program
    .command('approvals [id]')
    .description('list the requests that wait for approval, or show one with all its inputs')
    .addHelpText('after', examples('approvals', 'approvals 7c1e'))
    .action((typed: string | undefined) =>
      cli.withDaemon(async (client) => {
        if (typed === undefined) return list(cli, client);
        cli.print(await withArtifacts(client, await findOpen(client, typed)), (one) => approvalLines(one, Infinity));
      }),
    );

  withPagingFlags(program.command('verdicts'), 'id')
    .description('list the requests that were approved or denied, with who decided, when and why')
    .addHelpText('after', examples('verdicts --order newest --limit 20', 'verdicts --text publish'))
    .action((paging: Paging<string>) => cli.withDaemon((client) => listHistory(cli, client, paging)));

  program
    .command('approve <id>')
    .description('approve one request; on a terminal, it shows the request and asks first')
    .option('-y, --yes', 'do not ask')
    .addHelpText('after', examples('approve 7c1e'))
    .action((typed: string, { yes }: { yes?: boolean }) =>
      cli.withDaemon(async (client) => {
        const id = await idOf(client, typed);
        if (shouldConfirm(yes) && !(await askToApprove(await findOpen(client, id)))) {
          throw new SocietyError('aborted', 'Not approved. The request stays open.');
        }
        cli.print(await client.approve(id), receiptLines('Approved.'));
      }),
    );

  program
    .command('deny <id>')
    .description(
      'deny a request: its step and what depends on it are skipped, or a chain or mission out of budget ends',
    )
    .option('--reason <text>', 'why, for the record')
    .addHelpText('after', examples('deny 7c1e --reason "not before the audit"'))
    .action((typed: string, { reason }: { reason?: string }) =>
      cli.withDaemon(async (client) =>
        cli.print(await client.deny(await idOf(client, typed), reason), receiptLines('Denied.')),
      ),
    );
}
