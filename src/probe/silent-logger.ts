import type { ComponentLogger, Logger } from '@libp2p/interface'

const ignore = (): void => {}
const log: Logger = Object.assign(() => {}, { enabled: false, error: ignore, trace: ignore, newScope: () => log })

/** libp2p's parts need a logger, and a probe reports through its results. */
export const silentLogger: ComponentLogger = { forComponent: () => log }
