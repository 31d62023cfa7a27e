"""An unmodified py-libp2p host that keeps the whole-node contract of interop/README.md."""

import argparse
import sys

import trio
from libp2p import new_host
from libp2p.abc import IHost, INetConn, INetStream, INetwork, INotifee
from libp2p.host.ping import PingService
from libp2p.peer.peerinfo import info_from_p2p_addr
from multiaddr import Multiaddr

TIME_LIMIT_SECONDS = 30


class Reporter(INotifee):
    """Prints who connected, and tells when they have gone."""

    def __init__(self) -> None:
        self.closed = trio.Event()

    async def connected(self, network: INetwork, conn: INetConn) -> None:
        say("PEER", conn.muxed_conn.peer_id)

    async def disconnected(self, network: INetwork, conn: INetConn) -> None:
        self.closed.set()

    async def opened_stream(self, network: INetwork, stream: INetStream) -> None: ...

    async def closed_stream(self, network: INetwork, stream: INetStream) -> None: ...

    async def listen(self, network: INetwork, multiaddr: Multiaddr) -> None: ...

    async def listen_close(self, network: INetwork, multiaddr: Multiaddr) -> None: ...


async def listen(host: IHost, address: str, reporter: Reporter) -> None:
    async with host.run([Multiaddr(address)]):
        say("READY", host.get_addrs()[0].value_for_protocol("tcp"))
        await reporter.closed.wait()


async def dial(host: IHost, address: str) -> None:
    listener = info_from_p2p_addr(Multiaddr(address))
    async with host.run([]):
        await host.connect(listener)
        [milliseconds] = await PingService(host).ping(listener.peer_id)
        say("PING", f"{milliseconds}ms")
        await host.disconnect(listener.peer_id)


async def run(args: argparse.Namespace) -> None:
    host = new_host()
    reporter = Reporter()
    host.get_network().register_notifee(reporter)
    say("LOCAL", host.get_id())

    address = f"/ip4/127.0.0.1/tcp/{args.port}"
    with trio.fail_after(TIME_LIMIT_SECONDS):
        if args.role == "listen":
            await listen(host, address, reporter)
        else:
            await dial(host, f"{address}/p2p/{args.peer}")


def say(*words: object) -> None:
    print(*words, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("role", choices=["listen", "dial"])
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--peer", help="the listener's peer id, for dial")

    try:
        trio.run(run, parser.parse_args())
    except Exception as err:  # noqa: BLE001 (the contract has one line for every failure)
        sys.exit(f"ERROR {err!r}")
    say("INTEROP_OK")


if __name__ == "__main__":
    main()
