/** What the most recent `%%expect` cell threw. */
export let lastError: (Error & Record<string, unknown>) | undefined;

export function setLastError(error: unknown): void {
  lastError = error as typeof lastError;
}
