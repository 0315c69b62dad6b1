import { once } from 'node:events';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { createLog, LOG_FORMATS, type LogFlags } from '../daemon-log.js';
import { byteCount, examples, repeated } from '../flags.js';
import { interruption } from '../interrupt.js';
import type { Invocation } from '../invocation.js';
import { tell } from '../terminal/streams.js';
import { table } from '../terminal/table.js';
import { listed } from '../terminal/text.js';

const DEFAULT_LISTEN = '/ip4/0.0.0.0/tcp/4001';
const MIN_BYTES_PER_SECOND = 64 * 1024;

interface RelayFlags extends LogFlags {
  open?: boolean;
  maxRate?: number;
  listen?: string[];
  announce?: string[];
  dht: boolean;
}

function rate(value: string): number {
  const bytes = byteCount(value.replace(/\/s$/, ''));
  if (bytes >= MIN_BYTES_PER_SECOND) return bytes;
  throw new InvalidArgumentError('Give at least 64KiB. Below that, nodes take each other for silent and hang up.');
}

async function relay(cli: Invocation, flags: RelayFlags): Promise<void> {
  const { listen = [DEFAULT_LISTEN], announce, dht, open, maxRate: bytesPerSecond } = flags;
  const { home } = cli;
  const stop = interruption();
  const { startRelay } = await import('../../node/adapters/libp2p/relay-server.js');
  const options = { home, listen, announce, dht, open, bytesPerSecond, log: createLog(flags) };
  const { did, addresses, ticket, close } = await startRelay(options);
  cli.print({ did, addresses, ticket }, () =>
    table([['Relay', did], ...listed('Address', [...addresses]), ['Ticket', ticket], ['Home', home]]),
  );
  if (!cli.isJson) {
    tell('Nodes behind NAT take a slot with: society-node start --relay TICKET');
    tell(open ? 'Anyone who can reach it can take a slot.' : 'Whoever has the ticket can, so pass it on in private.');
    if (dht) tell("To find a room's members without an address, give --bootstrap the relay's address.");
    tell('If they reach this machine by another address, name it with --announce.');
    tell('Ready. Ctrl-C stops it.');
  }
  if (!stop.aborted) await once(stop, 'abort');
  await close();
}

export function addRelayCommand(program: Command, cli: Invocation): void {
  program
    .command('relay')
    .description('connect nodes that cannot reach each other, until Ctrl-C; it is in no room and can read none')
    .option('--listen <multiaddr>', `where nodes can dial; repeatable (default: ${DEFAULT_LISTEN})`, repeated)
    .option('--announce <multiaddr>', 'a public address that leads to this machine; repeatable', repeated)
    .option('--no-dht', 'only relay, and serve no DHT for --bootstrap')
    .option('--open', 'give a slot to anyone, with no ticket')
    .option('--max-rate <size>', 'the most that it sends each second, over all circuits (default: 8MiB)', rate)
    .addOption(new Option('--log-format <format>', 'of the log on stderr (default: text)').choices(LOG_FORMATS))
    .addHelpText(
      'after',
      examples(
        'relay',
        'relay --announce /dns4/relay.example.org/tcp/4001',
        'relay --listen /ip6/::/tcp/4100 --no-dht',
      ),
    )
    .action((flags: RelayFlags) => relay(cli, flags));
}
