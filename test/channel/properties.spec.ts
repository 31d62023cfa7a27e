import { describeProperties } from './properties.ts'

describeProperties('Web streams', end => end)
