// The forms in which bytes reach a provider, and what its results must look like.
import { expect } from 'aegir/chai'

export const NOT_BYTES: any[] = [undefined, null, 5, {}]

const vm = globalThis.process?.getBuiltinModule?.('node:vm')

/** What a Buffer looks like from inside a test sandbox: a subclass of another realm's Uint8Array. Browsers have none. */
export const ForeignBuffer: typeof Uint8Array | undefined = vm?.runInNewContext('(class Buffer extends Uint8Array {})')

/** Unlike `uint8arrays/concat`, this never uses Node's pool. */
export function joined (...parts: Uint8Array[]): Uint8Array {
  return Uint8Array.from(parts.flatMap(part => [...part]))
}

export function detached (length: number): Uint8Array {
  const bytes = new Uint8Array(length)
  structuredClone(bytes.buffer, { transfer: [bytes.buffer] })

  return bytes
}

function placed (bytes: Uint8Array, view: Uint8Array): Uint8Array {
  view.set(bytes)

  return view
}

/** Each array is the whole of an ArrayBuffer that none of the others has. */
export function expectOwn (...results: Uint8Array[]): void {
  expect(results.map(({ buffer }) => buffer.byteLength), 'the lengths of the buffers').to.deep.equal(results.map(({ length }) => length))
  expect(new Set(results.map(({ buffer }) => buffer)).size, 'distinct buffers').to.equal(results.length)
}

function expectResult (result: any, expected: unknown): void {
  if (expected instanceof Uint8Array) {
    expect(result).to.equalBytes(expected)
    expectOwn(result)
  } else {
    expect(result).to.equal(expected)
  }
}

/** For input that a provider may refuse, but must not get wrong. */
export async function rightOrRefused (call: () => unknown, expected: unknown): Promise<void> {
  await Promise.resolve().then(call).then(result => { expectResult(result, expected) }, err => {
    // Only chai's errors have this field, and one of them means that a check inside `call` failed.
    expect(err.showDiff, err.message).to.equal(undefined)
  })
}

/** Calls with the inputs in each form, expects the same result, and checks that they are left as they were. */
export async function inEveryForm (inputs: Uint8Array[], expected: unknown, call: (...inputs: Uint8Array[]) => unknown): Promise<void> {
  const forms = [
    inputs.map(input => new Uint8Array(input)),
    inputs.map(input => placed(input, new Uint8Array(input.length + 8).fill(0xaa).subarray(3, -5))),
    ...ForeignBuffer == null ? [] : [inputs.map(input => placed(input, new ForeignBuffer(input.length + 1).subarray(1)))]
  ]

  for (const form of forms) {
    expectResult(await call(...form), expected)
    form.forEach((input, i) => expect(new Uint8Array(input)).to.equalBytes(inputs[i]))
  }

  if (typeof SharedArrayBuffer === 'function') {
    await rightOrRefused(() => call(...inputs.map(input => placed(input, new Uint8Array(new SharedArrayBuffer(input.length + 1), 1)))), expected)
  }
}
