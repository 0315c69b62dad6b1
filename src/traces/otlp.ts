/** A collector over OTLP and HTTP, by way of OpenTelemetry's exporter. It registers nothing with the global API. */
import type { Agent } from 'node:http';
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { defaultResource, envDetector, type Resource, resourceFromAttributes } from '@opentelemetry/resources';
import type { TracerHost } from '../node/ports/tracer.js';
import type { TraceSettings } from './settings.js';
import type { Collector, ExportFailure, Span } from './span.js';

type Exporter = JsonExporter | ProtobufExporter;
type SdkSpan = Parameters<Exporter['export']>[0][number];

const KINDS = { internal: 0, client: 2 };
const [STATUS_UNSET, STATUS_ERROR] = [0, 2];
const SAMPLED = 1;
const SCOPE = { name: 'society-node' };

const hrTimeOf = (ms: number): [number, number] => [Math.floor(ms / 1_000), (ms % 1_000) * 1_000_000];

function sdkSpanOf(span: Span, resource: Resource): SdkSpan {
  const { traceId, spanId, parentId, startedAt } = span;
  // A clock that was set back, or a new leader's, can put an end before its start.
  const endedAt = Math.max(span.endedAt, startedAt);
  return {
    name: span.name,
    kind: KINDS[span.kind],
    spanContext: () => ({ traceId, spanId, traceFlags: SAMPLED }),
    parentSpanContext: parentId ? { traceId, spanId: parentId, traceFlags: SAMPLED } : undefined,
    startTime: hrTimeOf(startedAt),
    endTime: hrTimeOf(endedAt),
    duration: hrTimeOf(endedAt - startedAt),
    status: { code: span.isError ? STATUS_ERROR : STATUS_UNSET },
    attributes: Object.fromEntries(Object.entries(span.attributes).filter(([, value]) => value !== undefined)),
    resource,
    instrumentationScope: SCOPE,
    ended: true,
    links: [],
    events: [],
    droppedAttributesCount: 0,
    droppedEventsCount: 0,
    droppedLinksCount: 0,
  };
}

function resourceOf({ did, warn }: TracerHost): Resource {
  const given = envDetector.detect().attributes ?? {};
  const written = process.env.OTEL_RESOURCE_ATTRIBUTES?.trim() ?? '';
  // The library drops the whole list over one bad entry, and says nothing.
  if (/[^\s,]/.test(written) && !Object.keys(given).some((name) => written.includes(name)))
    warn('OTEL_RESOURCE_ATTRIBUTES is ignored: it must be a list such as team=search,region=eu.');
  const own = { 'service.name': 'society-node', 'service.instance.id': did };
  return defaultResource().merge(resourceFromAttributes({ ...own, ...given }));
}

interface HttpTransport {
  readonly _utils: { readonly agent: Agent } | null;
}

/**
 * The exporter retries on timers that cannot be cancelled, and cannot end a request. Either would keep a process alive
 * for ten seconds after `close()`. So its retrying layer is taken out, and the queue retries in its place.
 */
function removeRetries(exporter: Exporter): HttpTransport {
  const { _delegate: delegate } = exporter as unknown as { _delegate: { _transport: HttpTransport } };
  delegate._transport = (delegate._transport as unknown as { _transport: HttpTransport })._transport;
  return delegate._transport;
}

/** The exporter's error has the HTTP status as its code only if OTLP forbids a retry. */
function failureOf({ origin }: URL, error: (Error & { code?: unknown }) | undefined): ExportFailure {
  const code = error?.code;
  if (typeof code === 'number') return { reason: `the collector at ${origin} answered ${code}`, isRetryable: false };
  if (code === 'ERR_INVALID_HTTP_TOKEN' || code === 'ERR_INVALID_CHAR')
    return {
      reason: 'OTEL_EXPORTER_OTLP_HEADERS must be a list such as authorization=Bearer%20KEY',
      isRetryable: false,
    };
  const how = typeof code === 'string' ? `cannot be reached (${code})` : 'is busy or does not answer';
  return { reason: `the collector at ${origin} ${how}`, isRetryable: true };
}

export function otlpCollector({ url, protocol }: TraceSettings, host: TracerHost): Collector {
  const exporter = new (protocol === 'http/json' ? JsonExporter : ProtobufExporter)({ url: url.href });
  const transport = removeRetries(exporter);
  const resource = resourceOf(host);
  return {
    send: (spans) =>
      new Promise((resolve) =>
        exporter.export(
          spans.map((span) => sdkSpanOf(span, resource)),
          ({ code, error }) => resolve(code === 0 ? undefined : failureOf(url, error)),
        ),
      ),
    close: () => transport._utils?.agent.destroy(),
  };
}
