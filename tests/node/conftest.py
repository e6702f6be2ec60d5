import itertools

import pytest
from support.http_server import HttpServer
from support.process import Process


@pytest.fixture
async def gateway():
    async with HttpServer() as server:
        yield server


@pytest.fixture
async def serve(tmp_path):
    """Starts `tidings serve` with these arguments. Keywords are the config's."""
    processes, numbers = [], itertools.count()

    def serve(*arguments, **settings):
        processes.append(Process(tmp_path, f"node-{next(numbers)}", "serve", *arguments, **settings))
        return processes[-1]

    yield serve
    for process in processes:
        await process.close()
