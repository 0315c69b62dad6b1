/** System errors that can clear up by themselves, as when a machine is still bringing up its network and disks. */
const TEMPORARY =
  /^E(ADDRNOTAVAIL|AFNOSUPPORT|AI_AGAIN|NOTFOUND|NET\w+|HOST\w+|CONN\w+|TIMEDOUT|NOTCONN|NODEV|STALE|IO|NOSPC|DQUOT|ROFS|MFILE|NFILE|NOMEM|NOBUFS|AGAIN|BUSY)$/;

/** The error code for a setting that failed at start-up. A service manager restarts a daemon unless the input was bad. */
export function startFaultCode(cause: unknown): 'unavailable' | 'invalid_input' {
  const { code, cause: deeper } = (cause ?? {}) as { code?: unknown; cause?: unknown };
  if (typeof code === 'string' && TEMPORARY.test(code)) return 'unavailable';
  return deeper ? startFaultCode(deeper) : 'invalid_input';
}
