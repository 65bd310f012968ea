"""Runs an ASGI application in a thread."""

import asyncio
import threading
from contextlib import contextmanager, suppress

import uvicorn


class _Server(uvicorn.Server):
    """Starts and stops at once. Uvicorn's own waits are in steps of 0.1 s, which every test would pay."""

    def __init__(self, app, **options):
        super().__init__(uvicorn.Config(app, log_config=None, ws="none", **options))
        self.settled = threading.Event()

    def run(self, sockets):
        try:
            super().run(sockets)
        finally:
            self.settled.set()

    async def main_loop(self):
        loop, stopping = asyncio.get_running_loop(), asyncio.Event()
        self.stop = lambda: loop.call_soon_threadsafe(stopping.set)
        await self.on_tick(0)
        self.settled.set()
        await stopping.wait()

    async def shutdown(self, sockets=None):
        state = self.server_state
        for server in self.servers:
            server.close()
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                while True:
                    await asyncio.sleep(0.002)
                    if not state.connections and not state.tasks:
                        break
                    for connection in list(state.connections):
                        connection.shutdown()
        for connection in list(state.connections):
            connection.transport.abort()
        for task in state.tasks:
            task.cancel()
        await self.lifespan.shutdown()


@contextmanager
def in_thread(app, listener, **options):
    server = _Server(app, **options)
    thread = threading.Thread(target=server.run, args=([listener.dup()],))
    thread.start()
    server.settled.wait()
    assert server.started, "the server did not start"
    try:
        yield
    finally:
        server.stop()
        thread.join()
