import type { Protection } from '../../noise/layout.ts'

/** What `explain` and the demo page both call each kind of protection. */
export const PROTECTION_LABELS: Record<Protection, string> = {
  clear: 'in clear',
  'no-secret': 'encrypted, no secret',
  classical: 'encrypted',
  'post-quantum': 'encrypted, post-quantum'
}
