/** Networks of hosts, which last until the test ends. */
import { onTestFinished } from 'vitest';
import { HOST_INTERFACE, Host } from './host.js';
import { Namespace, RUN_VARIABLE, uniqueName } from './namespace.js';

/** libp2p takes the ranges kept for documentation to be private. No packet can leave for the real owner of this one. */
const PUBLIC_SUBNET = '11.0.0';
const UPLINK = 'wan';

const NAT_RULES = `
  table ip router {
    chain outbound { type nat hook postrouting priority srcnat; oifname ${UPLINK} masquerade; }
    chain unsolicited { iifname ${UPLINK} ct state != { established, related } drop; }
    chain to_router { type filter hook input priority filter; jump unsolicited; }
    chain to_hosts { type filter hook forward priority filter; jump unsolicited; }
  }`;

function createNamespace(label: string): Namespace {
  const namespace = Namespace.create(uniqueName(`${process.env[RUN_VARIABLE] ?? 'society'}-${label}`));
  onTestFinished(() => namespace.remove());
  namespace.ip('link set lo up');
  return namespace;
}

function setForwarding(namespace: Namespace, isOn: boolean): void {
  namespace.run(['tee', '/proc/sys/net/ipv4/ip_forward'], isOn ? '1' : '0');
}

/** A bridge for the /24 that starts with `subnet`. Its gateway, `.1`, silently drops what is for anywhere else. */
export class Lan {
  protected readonly namespace = createNamespace('lan');
  #lastNumber = 1;

  constructor(private readonly subnet = '192.168.1') {
    this.namespace.ip('link add br0 type bridge', `address add ${subnet}.1/24 dev br0`, 'link set br0 up');
    // A new namespace inherits the machine's setting.
    setForwarding(this.namespace, false);
  }

  host(name: string): Host {
    const namespace = createNamespace(name);
    return new Host(name, namespace, this.plugIn(namespace, HOST_INTERFACE));
  }

  /** Gives `guest` an interface on this bridge, and returns its address. */
  plugIn(guest: Namespace, device: string): string {
    const number = ++this.#lastNumber;
    const ip = `${this.subnet}.${number}`;
    this.namespace.ip(
      `link add port${number} type veth peer name ${device} netns ${guest.name}`,
      `link set port${number} master br0 up`,
    );
    guest.ip(`address add ${ip}/24 dev ${device}`, `link set ${device} up`, `route add default via ${this.subnet}.1`);
    return ip;
  }

  /** As when a laptop comes back and DHCP gives it another address. */
  renumber(host: Host): void {
    host.namespace.ip(`link delete ${HOST_INTERFACE}`);
    host.ip = this.plugIn(host.namespace, HOST_INTERFACE);
  }
}

export class Internet extends Lan {
  constructor() {
    super(PUBLIC_SUBNET);
  }
}

/** A LAN behind a home router, which masquerades what goes out and drops what comes in unasked. */
export class Nat extends Lan {
  readonly publicIp: string;

  constructor(internet: Internet, subnet: string) {
    super(subnet);
    this.publicIp = internet.plugIn(this.namespace, UPLINK);
    this.namespace.nft(NAT_RULES);
    setForwarding(this.namespace, true);
  }
}

/** Packets between two hosts of a LAN are dropped on arrival, so that neither sender is told. */
export function partition(one: Host, other: Host): { heal(): void } {
  const ignore = (host: Host, { ip }: Host) =>
    host.namespace.nft(
      `table ip cut { chain arriving { type filter hook input priority filter; ip saddr ${ip} drop; }; }`,
    );
  ignore(one, other);
  ignore(other, one);
  return {
    heal() {
      for (const host of [one, other]) host.namespace.nft('delete table ip cut');
    },
  };
}
