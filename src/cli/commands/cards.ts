import { Argument, type Command, Option } from 'commander';
import { SocietyError } from '../../errors.js';
import type { SocietyClient } from '../../operations/client.js';
import { CARD_TYPES, type Card, LINK_TYPES, type Link, VOTES, type Vote } from '../../rules/knowledge/cards.js';
import { tellDefaultRoom } from '../default-room.js';
import { commaSeparated, examples, fraction, wholeNumber } from '../flags.js';
import { resolveAgent, resolveAmong, resolveChainId, resolveMissionId } from '../ids.js';
import type { Invocation } from '../invocation.js';
import { readProse } from '../read-text.js';
import { cardLines, cardTable } from '../terminal/card-view.js';
import { agentNames } from '../terminal/status.js';
import { tell } from '../terminal/streams.js';

const FULL_ID = /^card_[0-9a-f]{32}$/;
const PAGE = 1_000;

interface CardFlags {
  room?: string;
  type?: Card['type'];
  tag?: string[];
}

interface SearchFlags extends CardFlags {
  author?: string;
  mission?: string;
  chain?: string;
  retracted?: boolean;
  limit: number;
  offset: number;
}

interface AddFlags extends CardFlags {
  file?: string;
  title?: string;
  confidence?: number;
}

async function resolveCardId(client: SocietyClient, typed: string): Promise<string> {
  if (FULL_ID.test(typed)) return typed;
  const ids: string[] = [];
  for (let offset = 0; ids.length === offset; offset += PAGE) {
    ids.push(...(await client.searchCards({ includeRetracted: true, limit: PAGE, offset })).map(({ id }) => id));
  }
  return resolveAmong([...new Set(ids)], typed, 'card', 'cards search');
}

async function search(cli: Invocation, client: SocietyClient, words: string[], flags: SearchFlags): Promise<void> {
  const { room, type, tag, author, mission, chain, retracted, limit, offset } = flags;
  const cards = await client.searchCards({
    query: words.length > 0 ? words.join(' ') : undefined,
    room,
    type,
    tags: tag,
    author: author === undefined ? undefined : await resolveAgent(client, author),
    mission: mission === undefined ? undefined : await resolveMissionId(client, mission),
    chain_id: chain === undefined ? undefined : await resolveChainId(client, chain),
    includeRetracted: retracted,
    limit,
    offset,
  });
  const nameOf = await agentNames(client);
  cli.print(cards, () => cardTable(cards, nameOf));
  if (cards.length === 0) tell('No cards match.');
  else if (cards.length === limit) tell(`There may be more: add --offset ${offset + limit}`);
}

async function add(cli: Invocation, text: string | undefined, { file, tag, ...fields }: AddFlags): Promise<void> {
  if ((text === undefined) === (file === undefined))
    throw new SocietyError('invalid_input', "Give either the card's text or --file FILE.");
  const content = text ?? (await readProse(file as string));
  await cli.withDaemon(async (client) => {
    await tellDefaultRoom(client, fields.room);
    cli.print(await client.addCard({ ...fields, content, tags: tag }), ({ id }) => [id]);
  });
}

export function addCardCommands(program: Command, cli: Invocation): void {
  const showAfter = (typed: string, task: (client: SocietyClient, id: string) => Promise<Card>): Promise<void> =>
    cli.withDaemon(async (client) => {
      const [card, nameOf] = await Promise.all([task(client, await resolveCardId(client, typed)), agentNames(client)]);
      cli.print(card, () => cardLines(card, nameOf));
    });

  const cards = program
    .command('cards')
    .description("search and add to the knowledge pool; the start of a card's ID will do")
    .addHelpText('after', examples('cards search flaky login', 'cards show 9b2e'));
  const subcommand = (usage: string, description: string, example: string): Command =>
    cards
      .command(usage)
      .description(description)
      .addHelpText('after', examples(`cards ${example}`));

  subcommand(
    'search [words...]',
    'list the best matches, or with no words the newest cards',
    'search login --mission flaky',
  )
    .option('--room <room>', 'only those in this room')
    .addOption(new Option('--type <type>', 'only those of this type').choices(CARD_TYPES))
    .option('--tag <tag>', 'only those with this tag; repeatable', commaSeparated)
    .option('--author <agent>', 'only those by this agent, given by name or DID')
    .option('--mission <mission>', 'only those from this mission')
    .option('--chain <id>', 'only those from this chain or cycle')
    .option('--retracted', 'include retracted cards')
    .option('--limit <n>', 'how many to list', wholeNumber(1, PAGE), 50)
    .option('--offset <n>', 'how many to pass over', wholeNumber(0, Number.MAX_SAFE_INTEGER), 0)
    .action((words: string[], flags: SearchFlags) => cli.withDaemon((client) => search(cli, client, words, flags)));

  subcommand('show <card>', 'show a card, with its source, links and votes', 'show 9b2e').action((typed: string) =>
    showAfter(typed, (client, id) => client.getCard(id)),
  );

  subcommand(
    'add [text]',
    'add a card, and print its ID',
    'add "The login test fails only on one core" --tag ci --confidence 0.8',
  )
    .option('--file <file>', 'read the text from a file, or from stdin if it is -')
    .option('--title <title>', '(default: the start of the text)')
    .addOption(new Option('--type <type>', '(default: finding)').choices(CARD_TYPES))
    .option('--confidence <n>', 'from 0 to 1 (default: 0.5)', fraction)
    .option('--tag <tag>', 'repeatable', commaSeparated)
    .option('--room <room>', "whose pool to add it to (default: the daemon's default room)")
    .action((text: string | undefined, flags: AddFlags) => add(cli, text, flags));

  subcommand('link <card>', 'say how one card bears on another', 'link 9b2e contradicts 41d7')
    .addArgument(new Argument('<type>', 'what the first does to the second').choices(LINK_TYPES))
    .argument('<other>', 'the second card')
    .action((typed: string, type: Link['type'], other: string) =>
      showAfter(typed, async (client, id) => client.linkCards(id, await resolveCardId(client, other), type)),
    );

  subcommand('vote <card>', "vote on a card, replacing this agent's earlier vote", 'vote 9b2e up')
    .addArgument(new Argument('<vote>', 'none takes a vote back').choices(VOTES))
    .action((typed: string, vote: Vote) => showAfter(typed, (client, id) => client.voteOnCard(id, vote)));

  subcommand('retract <card>', "withdraw one of this agent's cards, for good", 'retract 9b2e --reason "bad data"')
    .option('--reason <text>', 'why, for the record')
    .action((typed: string, { reason }: { reason?: string }) =>
      showAfter(typed, (client, id) => client.retractCard(id, reason)),
    );
}
