/**
 * Fails a check with all that it found, so that one run shows everything to mend.
 */
export function expectNoProblems (problems: string[]): void {
  if (problems.length > 0) {
    throw new Error(problems.join('\n'))
  }
}

/**
 * Thrown by a check whose input is not part of the repository, and was not given.
 */
export class Skipped extends Error {}
