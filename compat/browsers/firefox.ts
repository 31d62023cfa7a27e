// Playwright needs its own build of Firefox, so the installed one is driven through WebDriver BiDi.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import path from 'node:path'
import { findFirefox } from '../launch-browser.ts'
import { temporaryDirectory } from '../pack.ts'
import type { ChildProcessWithoutNullStreams } from 'node:child_process'

type Send = (method: string, params: object) => Promise<any>

export interface Firefox {
  version: string
  /** Runs one command of https://www.w3.org/TR/webdriver-bidi/ and gives its result. */
  send: Send
  close(): Promise<void>
}

const PREFERENCES = {
  'app.normandy.enabled': false,
  'datareporting.policy.dataSubmissionEnabled': false,
  'dom.max_script_run_time': 0,
  'dom.security.https_first': false,
  // BiDi attaches a debugger, for which Firefox would record a stack at every await.
  'javascript.options.asyncstack': false,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
  // This keeps it from all its other services. Local names still resolve.
  'network.dns.disabled': true,
  'network.proxy.type': 0
}

/**
 * Starts a headless Firefox with an empty profile and no background traffic.
 */
export async function launchFirefox (extraPreferences: Record<string, string>): Promise<Firefox> {
  const program = findFirefox()
  const profile = temporaryDirectory('firefox')
  const preferences = Object.entries({ ...PREFERENCES, ...extraPreferences })

  writeFileSync(path.join(profile, 'user.js'), preferences.map(entry => `user_pref(${JSON.stringify(entry).slice(1, -1)});\n`).join(''))

  const child = spawn(program, ['--headless', '--no-remote', '--profile', profile, '--remote-debugging-port=0'], { env: { ...process.env, MOZ_CRASHREPORTER_DISABLE: '1' } })
  const exited = once(child, 'exit').catch(() => {})
  const kill = (): boolean => child.kill('SIGKILL')
  const startLimit = setTimeout(kill, 90_000)

  process.prependOnceListener('exit', kill)

  try {
    const send = await connect(`${await endpointOf(child)}/session`)
    const { capabilities } = await send('session.new', { capabilities: {} })

    return {
      version: capabilities.browserVersion,
      send,
      async close () {
        const closeLimit = setTimeout(kill, 15_000)

        send('browser.close', {}).catch(kill)
        await exited
        clearTimeout(closeLimit)
      }
    }
  } catch (err) {
    kill()
    throw err
  } finally {
    clearTimeout(startLimit)
  }
}

async function endpointOf (child: ChildProcessWithoutNullStreams): Promise<string> {
  return new Promise((resolve, reject) => {
    let output = ''

    child.stdout.resume()
    child.stderr.on('data', (chunk: Buffer) => {
      output += chunk
      const match = /WebDriver BiDi listening on (\S+)\s/.exec(output)

      if (match != null) {
        resolve(match[1])
      }
    })
    child.on('error', reject)
    child.on('exit', (code, signal) => reject(new Error(`Firefox ended (${signal ?? code}) before it was ready.\n${output}`)))
  })
}

async function connect (url: string): Promise<Send> {
  const socket = new WebSocket(url)
  const replies = new Map<number, (reply: any) => void>()
  const closed = once(socket, 'close').then(() => { throw new Error('The connection to Firefox closed.') })
  let nextId = 0

  socket.addEventListener('message', ({ data }) => {
    const reply = JSON.parse(data)

    replies.get(reply.id)?.(reply)
  })
  await Promise.race([once(socket, 'open'), closed])

  return async (method, params) => {
    const id = nextId++
    const replied = new Promise<any>(resolve => replies.set(id, resolve))

    socket.send(JSON.stringify({ id, method, params }))
    const reply = await Promise.race([replied, closed])

    if (reply.type === 'error') {
      throw new Error(`${method} failed: ${reply.error}: ${reply.message}`)
    }

    return reply.result
  }
}
