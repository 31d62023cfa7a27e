import { providerSuite } from '../../test/crypto/provider-suite.ts'
import { native } from '../js/index.ts'

providerSuite('native', native)
