/** OpenTelemetry's variables that say whether, where and how to export. The exporter reads the rest for itself. */

/** How every warning about traces begins. */
export const NOT_EXPORTED = 'Traces are not being exported: ';

const PROTOCOLS = ['http/protobuf', 'http/json'] as const;

export interface TraceSettings {
  readonly url: URL;
  readonly protocol: (typeof PROTOCOLS)[number];
}

/**
 * Undefined if traces are off. A fault is no reason to refuse to start, since these variables are often set for every
 * program on a machine. It quotes no value, which may hold a password.
 */
export function traceSettingsOf(env: NodeJS.ProcessEnv): TraceSettings | { fault: string } | undefined {
  const read = (name: string): string | undefined => env[name]?.trim() || undefined;
  const nameOf = (setting: string): string =>
    `OTEL_EXPORTER_OTLP_${read(`OTEL_EXPORTER_OTLP_TRACES_${setting}`) ? 'TRACES_' : ''}${setting}`;
  const [endpointName, protocolName] = [nameOf('ENDPOINT'), nameOf('PROTOCOL')];
  const endpoint = read(endpointName);
  const exporters = (read('OTEL_TRACES_EXPORTER') ?? 'otlp').toLowerCase().split(/\s*,\s*/);
  if (!endpoint || read('OTEL_SDK_DISABLED')?.toLowerCase() === 'true' || !exporters.includes('otlp')) return undefined;

  if (!/^https?:\/\//i.test(endpoint) || !URL.canParse(endpoint))
    return { fault: `${endpointName} must be a URL, such as http://127.0.0.1:4318` };
  const protocol = PROTOCOLS.find((one) => one === (read(protocolName)?.toLowerCase() ?? PROTOCOLS[0]));
  if (!protocol)
    return { fault: `${protocolName} must be ${PROTOCOLS.join(' or ')}, which most collectors take on port 4318` };
  const url = new URL(endpoint);
  if (!endpointName.includes('TRACES')) url.pathname = url.pathname.replace(/\/?$/, '/v1/traces');
  return { url, protocol };
}
