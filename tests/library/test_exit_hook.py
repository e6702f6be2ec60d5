"""`BlockingTidings` closes at exit through a private hook of `threading`. These fail if Python changes it."""

import subprocess
import sys

PROGRAM = """
import atexit, threading
from concurrent.futures import ThreadPoolExecutor

pool = ThreadPoolExecutor()
pool.submit(int).result()

def use_pool():
    try:
        print(pool.submit(str, "served").result())
    except RuntimeError:
        print("refused")
"""


def output_of(registration):
    command = [sys.executable, "-c", PROGRAM + registration]
    return subprocess.run(command, capture_output=True, text=True, timeout=30).stdout.strip()


def test_the_private_hook_runs_while_thread_pools_still_take_work():
    assert output_of("threading._register_atexit(use_pool)") == "served", (
        "This Python has changed `threading._register_atexit`. "
        "tidings/embedded.py needs another way to finish the calls in flight at exit."
    )


def test_the_public_hooks_still_run_too_late():
    after_main = "threading.Thread(target=lambda: (threading.main_thread().join(), use_pool())).start()"
    for registration in ("atexit.register(use_pool)", after_main):
        assert output_of(registration) == "refused", f"tidings/embedded.py may now use: {registration}"
