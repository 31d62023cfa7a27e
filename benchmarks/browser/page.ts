// The page's script.
import { describeProviders } from 'libp2p-noise-hfs/crypto'
import { headline } from '../suite/headline.ts'
import type { Result } from '../report/result.ts'

export async function measure (quick: boolean): Promise<Omit<Result, 'runtime'>> {
  return {
    benchmark: 'browser',
    setting: 'browser',
    ...await headline({ setting: 'browser', quick }),
    providers: await describeProviders()
  }
}
