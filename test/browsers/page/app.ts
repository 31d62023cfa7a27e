// An application as a user would bundle it. The same file runs on the page and in a worker.
// eslint-disable-next-line import/order
import { trespasses } from './guard.ts'
import { webSockets } from '@libp2p/websockets'
import { replayVector } from '../../../dist/src/vectors/replay.js'
import { dial } from '../../runtimes/app/dial.ts'
import type { Trespasses } from './guard.ts'
import type { DialReport, Target } from '../../runtimes/app/dial.ts'

export interface Job {
  scope: 'page' | 'worker'
  target: Target
}

export interface AppReport extends Trespasses {
  scope: Job['scope']
  isSecureContext: boolean
  hasSubtle: boolean
  /** The algorithms that WebCrypto makes keys for, found without the package. */
  webCrypto: string[]
  dial: DialReport
  replayed: number
}

/** Put in by the bundler, since the page may fetch nothing. */
declare const VECTORS: unknown[]

const inWorker = typeof document === 'undefined'

async function runHere ({ target }: Job): Promise<AppReport> {
  const dialed = await dial([webSockets()], target)
  const replays = await Promise.all(VECTORS.map(async vector => replayVector(vector)))

  return {
    scope: inWorker ? 'worker' : 'page',
    isSecureContext,
    hasSubtle: crypto.subtle != null,
    webCrypto: await findAlgorithms(),
    dial: dialed,
    replayed: replays.length,
    ...await trespasses()
  }
}

async function findAlgorithms (): Promise<string[]> {
  const usages = { X25519: 'deriveBits', 'ML-KEM-768': 'decapsulateBits', Ed25519: 'sign', 'ML-DSA-65': 'sign' }
  const trials = await Promise.allSettled(Object.entries(usages).map(async ([name, usage]) => crypto.subtle.generateKey(name, false, [usage as KeyUsage])))

  return Object.keys(usages).filter((_, index) => trials[index].status === 'fulfilled')
}

async function runInWorker (job: Job): Promise<AppReport> {
  const worker = new Worker('/app.js')

  return new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => resolve(data)
    worker.onerror = ({ message }) => reject(new Error(message ?? 'the worker did not load'))
    worker.postMessage(job)
  })
}

if (inWorker) {
  addEventListener('message', ({ data }) => { runHere(data).then(report => postMessage(report), err => reportError(err)) })
} else {
  const job: Job = JSON.parse(decodeURIComponent(location.hash.slice(1)))

  Object.assign(globalThis, { outcome: job.scope === 'worker' ? runInWorker(job) : runHere(job) })
}
