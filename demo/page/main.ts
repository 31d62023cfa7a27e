import { setUpConnect } from './connect.ts'
import { setUpExplore } from './explore.ts'
import { setUpTabs } from './tabs.ts'
import type { DemoAddresses } from './connect.ts'

/** Filled in when the page is bundled. */
declare const DEMO_ADDRESSES: DemoAddresses

setUpConnect(DEMO_ADDRESSES)
void setUpTabs(DEMO_ADDRESSES.circuit)
setUpExplore()
