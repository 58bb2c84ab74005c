import time


def eventually(condition, timeout=60):
    """Wait until `condition()` is true, and return it. The timeout only ends a test that hangs."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return result
