/** A relay's ticket is its address, then `/ticket/` and a secret. Only the address is ever passed on or shown. */
const MARK = '/ticket/';

export const TICKET_SECRET_BYTES = 16;

export const ticketOf = (address: string, secret: string): string => `${address}${MARK}${secret}`;

export function splitTicket(text: string): { address: string; secret?: string } {
  const [address = '', ...rest] = text.trim().split(MARK);
  return { address, secret: rest.length > 0 ? rest.join(MARK) : undefined };
}

export function withoutTickets(text: string): string {
  return text.replace(/\/ticket\/[0-9a-f]{8,}/gi, '/ticket/[redacted]');
}

export const TICKET_FAULTS = {
  no_ticket: [
    'a slot needs its ticket',
    'Give --relay the ticket that society-node relay prints, not just its address.',
  ],
  wrong_ticket: ['the ticket is wrong, or has been changed', 'Give --relay the ticket that the relay prints now.'],
} satisfies Record<string, [cause: string, remedy: string]>;
export type TicketFault = keyof typeof TICKET_FAULTS;
