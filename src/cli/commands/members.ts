/** The `room` commands that list members and change who is one. */
import type { Command } from 'commander';
import type { SocietyClient } from '../../operations/client.js';
import type { ChangedRoom, Member, RemovedMember } from '../../operations/members.js';
import { tellDefaultRoom } from '../default-room.js';
import { examples } from '../flags.js';
import { resolveAmongNames } from '../ids.js';
import type { Invocation } from '../invocation.js';
import { tellWarnings } from '../progress/report.js';
import { tell } from '../terminal/streams.js';
import { table } from '../terminal/table.js';

const MEMBER = 'a DID, or a name that one member has';
const ROOM_OPTION = ['--room <room>', 'needed if the key is in several rooms where this node is an admin'] as const;

function memberLines(members: Member[]): string[] {
  const roleOf = ({ founder, admin }: Member): string =>
    [founder && 'founder', admin && 'admin'].filter(Boolean).join(', ');
  return table(
    members.map((member) => [member.name ?? '', member.did, member.live ? 'live' : 'away', roleOf(member)]),
    ['NAME', 'DID', 'STATUS', ''],
  );
}

function removedLines(removed: RemovedMember[]): string[] {
  if (removed.length === 0) tell('Nobody has been removed.');
  return table(
    removed.map(({ name = '', did, revoked, replaced_by = '' }) => [
      name,
      did,
      revoked ? 'revoked' : 'removed',
      replaced_by,
    ]),
    ['NAME', 'DID', 'STATUS', 'REPLACED BY'],
  );
}

/** Turns what was typed into a DID. A removed key often shares its name with its successor, so the lists are kept apart. */
async function resolverFor(client: SocietyClient, room: string | undefined) {
  const rooms = room === undefined ? (await client.listRooms()).map(({ name }) => name) : [room];
  const members = (await Promise.all(rooms.map((one) => client.listMembers(one)))).flat();
  const removed = (await Promise.all(rooms.map((one) => client.listRemovedMembers(one)))).flat();
  return {
    member: (typed: string) => resolveAmongNames(members, typed, 'member', 'room members ROOM'),
    removed: (typed: string) => resolveAmongNames(removed, typed, 'removed member', 'room members ROOM --removed'),
    either: (typed: string) => resolveAmongNames([...members, ...removed], typed, 'member', 'room members ROOM'),
  };
}

export function addMemberCommands(room: Command, cli: Invocation): void {
  const report = (result: ChangedRoom, news: string): void => {
    // That warning is about the new invite, which is shown only in JSON.
    tellWarnings(result.warnings.filter(({ code }) => code !== 'loopback_only'));
    tell(news);
    cli.print(result, ({ members }) => memberLines(members));
  };

  room
    .command('members [room]')
    .description('list everyone known to belong to a room, or to the default room')
    .option('--removed', 'list the keys that have been removed or revoked instead')
    .addHelpText('after', examples('room members lab', 'room members lab --removed'))
    .action((name: string | undefined, { removed }: { removed?: boolean }) =>
      cli.withDaemon(async (client) => {
        await tellDefaultRoom(client, name);
        if (removed) cli.print(await client.listRemovedMembers(name), removedLines);
        else cli.print(await client.listMembers(name), memberLines);
      }),
    );

  room
    .command('remove')
    .description('as an admin, keep members and their research agents out of a private room, and void all old invites')
    .argument('<member...>', MEMBER)
    .option(...ROOM_OPTION)
    .addHelpText('after', examples('room remove ben --room lab'))
    .action((typed: string[], options: { room?: string }) =>
      cli.withDaemon(async (client) => {
        const { member } = await resolverFor(client, options.room);
        const result = await client.removeMember(typed.map(member), options);
        report(
          result,
          `Removed from "${result.name}", whose earlier invites are void. These members keep their place:`,
        );
      }),
    );

  room
    .command('admit')
    .description('as an admin, let a removed key back in')
    .argument('<member>', 'a DID, or a name that one removed member has')
    .option(...ROOM_OPTION)
    .addHelpText('after', examples('room admit ben --room lab'))
    .action((typed: string, options: { room?: string }) =>
      cli.withDaemon(async (client) => {
        const { removed } = await resolverFor(client, options.room);
        const result = await client.admit(removed(typed), options);
        report(result, `Admitted to "${result.name}". It gets the secret from the first member that it reaches.`);
      }),
    );

  room
    .command('replace')
    .description('as an admin, remove a key and give another its roles as approver, team member and trusted agent')
    .argument('<old>', `${MEMBER}; it may have been removed already`)
    .argument('<new>', MEMBER)
    .option(...ROOM_OPTION)
    .addHelpText('after', examples('room replace ben ben-laptop --room lab'))
    .action((old: string, successor: string, options: { room?: string }) =>
      cli.withDaemon(async (client) => {
        const { member, either } = await resolverFor(client, options.room);
        const result = await client.replaceMember(either(old), member(successor), options);
        report(result, `The old key is out of "${result.name}", and the new one has its roles. The members are now:`);
      }),
    );

  room
    .command('admin')
    .description('name the members who can remove, admit and replace')
    .addHelpText('after', examples('room admin add ben'))
    .command('add')
    .description('as an admin, make a member an admin too')
    .argument('<member>', MEMBER)
    .option(...ROOM_OPTION)
    .addHelpText('after', examples('room admin add ben --room lab'))
    .action((typed: string, options: { room?: string }) =>
      cli.withDaemon(async (client) => {
        const { member } = await resolverFor(client, options.room);
        const result = await client.addAdmin(member(typed), options);
        report(result, `It is now an admin of "${result.name}".`);
      }),
    );
}
