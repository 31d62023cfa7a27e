/** The id of `@libp2p/echo`, so that any peer with that service answers the page. */
export const ECHO_PROTOCOL = '/echo/1.0.0'

/** Neither end takes more than this in one echo. */
export const MAX_ECHO_LENGTH = 4096
