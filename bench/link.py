"""Usage: link.py PORT

A TCP proxy to that loopback port, with a round trip of 50 ms and 100 Mbit/s each way. It prints its
own port, and ends when its input does.
"""

import asyncio
import sys

DELAY = 0.025
BYTES_PER_SECOND = 100e6 / 8
LONGEST_QUEUE = 0.1  # Seconds of data that may wait for the line.


async def carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    clock = asyncio.get_running_loop().time
    under_way: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

    async def deliver() -> None:
        while True:
            due, data = await under_way.get()
            await asyncio.sleep(due - clock())
            if not data:
                return writer.close()
            writer.write(data)
            await writer.drain()

    delivery = asyncio.create_task(deliver())
    line_free, ended = 0.0, False
    while not ended:
        data = await reader.read(65536)
        ended = not data
        line_free = max(line_free, clock()) + len(data) / BYTES_PER_SECOND
        under_way.put_nowait((line_free + DELAY, data))
        await asyncio.sleep(line_free - clock() - LONGEST_QUEUE)
    await delivery


async def serve(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
    await asyncio.sleep(2 * DELAY)  # TCP's handshake.
    from_server, to_server = await asyncio.open_connection("127.0.0.1", int(sys.argv[1]))
    both = carry(from_client, to_server), carry(from_server, to_client)
    await asyncio.gather(*both, return_exceptions=True)


async def main() -> None:
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


asyncio.run(main())
