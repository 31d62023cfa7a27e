// Finds the browsers that are installed, since Playwright's own are a large download.
import { statSync } from 'node:fs'
import { homedir } from 'node:os'
import path from 'node:path'
import { chromium } from 'playwright-core'
import type { Browser } from 'playwright-core'

/**
 * Thrown when a browser or runtime is not installed, so that a caller can skip it.
 */
export class NotInstalledError extends Error {
  override name = 'NotInstalledError'
}

/**
 * Starts a headless Chromium with an empty profile and no background traffic.
 * `CHROMIUM_PATH` names the program, if it isn't in a usual place.
 */
export async function launchChromium (extraArgs: string[] = []): Promise<Browser> {
  return chromium.launch({
    executablePath: findBrowser(CHROMIUM),
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--no-first-run',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
      ...extraArgs
    ]
  })
}

/**
 * The path of Firefox. `FIREFOX_PATH` names it, if it isn't in a usual place.
 */
export function findFirefox (): string {
  return findBrowser(FIREFOX)
}

interface Places {
  name: string
  variable: string
  commands: string[]
  /** Under an Applications folder. */
  macOS: string[]
  /** Under a Program Files folder. */
  windows: string[]
}

const CHROMIUM: Places = {
  name: 'Chromium or Chrome',
  variable: 'CHROMIUM_PATH',
  commands: ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable', 'chrome'],
  macOS: ['Chromium.app/Contents/MacOS/Chromium', 'Google Chrome.app/Contents/MacOS/Google Chrome'],
  windows: ['Chromium/Application/chrome.exe', 'Google/Chrome/Application/chrome.exe', 'Microsoft/Edge/Application/msedge.exe']
}

const FIREFOX: Places = {
  name: 'Firefox',
  variable: 'FIREFOX_PATH',
  commands: ['firefox-esr', 'firefox'],
  macOS: ['Firefox.app/Contents/MacOS/firefox'],
  windows: ['Mozilla Firefox/firefox.exe']
}

function findBrowser (places: Places): string {
  const chosen = process.env[places.variable]

  if (chosen != null && chosen !== '') {
    if (!isFile(chosen)) {
      throw new Error(`${places.variable} is ${chosen}, which is not a file.`)
    }

    return chosen
  }

  const found = candidates(places).find(isFile)

  if (found == null) {
    throw new NotInstalledError(`Could not find ${places.name}. Install it, or set ${places.variable} to its path.`)
  }

  return found
}

function candidates ({ commands, macOS, windows }: Places): string[] {
  const { PATH = '', PROGRAMFILES, LOCALAPPDATA, 'PROGRAMFILES(X86)': PROGRAMFILES_X86 } = process.env
  const searchPath = PATH.split(path.delimiter)

  switch (process.platform) {
    case 'win32':
      return [...within(searchPath, commands.map(command => `${command}.exe`)), ...within([PROGRAMFILES, PROGRAMFILES_X86, LOCALAPPDATA], windows)]
    case 'darwin':
      return [...within(searchPath, commands), ...within(['/Applications', path.join(homedir(), 'Applications')], macOS)]
    default:
      return within(searchPath, commands)
  }
}

function within (folders: Array<string | undefined>, files: string[]): string[] {
  return files.flatMap(file => folders.flatMap(folder => folder == null || folder === '' ? [] : [path.join(folder, file)]))
}

function isFile (file: string): boolean {
  try {
    return statSync(file).isFile()
  } catch {
    return false
  }
}
