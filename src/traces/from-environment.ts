import type { StartTracer } from '../node/ports/tracer.js';
import { NOT_EXPORTED, traceSettingsOf } from './settings.js';

/** With no endpoint it loads nothing, and the node has no tracer. */
export async function tracerFromEnvironment(): Promise<StartTracer | undefined> {
  const settings = traceSettingsOf(process.env);
  if (!settings) return undefined;
  if ('fault' in settings) return ({ warn }) => void warn(`${NOT_EXPORTED}${settings.fault}.`);
  const [{ createTracer }, { otlpCollector }] = await Promise.all([import('./tracer.js'), import('./otlp.js')]);
  return (host) => createTracer(otlpCollector(settings, host), host);
}
