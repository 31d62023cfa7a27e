import { setUpConnect } from './connect.ts'
import { setUpExplore } from './explore.ts'
import type { DemoAddresses } from './connect.ts'

/** Filled in when the page is bundled. */
declare const DEMO_ADDRESSES: DemoAddresses

setUpConnect(DEMO_ADDRESSES)
setUpExplore()
