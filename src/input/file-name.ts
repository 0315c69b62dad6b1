/** Whether `uses` names a file. A template's name has none of these marks. */
export const isFileName = (uses: unknown): uses is string => typeof uses === 'string' && /[./\\]/.test(uses);
