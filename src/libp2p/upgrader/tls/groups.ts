import { X25519, X25519_MLKEM768 } from '../../key-exchange.ts'
import type { KeyExchange } from '../../key-exchange.ts'

/** TLS 1.3's groups, by their code points in IANA's registry. Any other is unverified, since it could be either. */
export const GROUPS = new Map<number, KeyExchange>([
  [0x0017, { name: 'P-256', postQuantum: false }],
  [0x0018, { name: 'P-384', postQuantum: false }],
  [0x0019, { name: 'P-521', postQuantum: false }],
  [0x001d, X25519],
  [0x001e, { name: 'X448', postQuantum: false }],
  [0x001f, { name: 'brainpoolP256r1tls13', postQuantum: false }],
  [0x0020, { name: 'brainpoolP384r1tls13', postQuantum: false }],
  [0x0021, { name: 'brainpoolP512r1tls13', postQuantum: false }],
  [0x0100, { name: 'ffdhe2048', postQuantum: false }],
  [0x0101, { name: 'ffdhe3072', postQuantum: false }],
  [0x0102, { name: 'ffdhe4096', postQuantum: false }],
  [0x0103, { name: 'ffdhe6144', postQuantum: false }],
  [0x0104, { name: 'ffdhe8192', postQuantum: false }],
  [0x0200, { name: 'MLKEM512', postQuantum: true }],
  [0x0201, { name: 'MLKEM768', postQuantum: true }],
  [0x0202, { name: 'MLKEM1024', postQuantum: true }],
  [0x11eb, { name: 'SecP256r1MLKEM768', postQuantum: true }],
  [0x11ec, X25519_MLKEM768],
  [0x11ed, { name: 'SecP384r1MLKEM1024', postQuantum: true }]
])
