"""pytest as the repro. It ends with the exception of the first test that failed."""

import sys
from typing import Any, List

SKIP_STATUS = 125
NO_SUCH_TEST = (4, 5)  # pytest's exit statuses.


class Watcher:
    def __init__(self) -> None:
        self.errors: List[BaseException] = []
        self.passes = 0

    def pytest_exception_interact(self, call: Any) -> None:
        self.errors.append(call.excinfo.value)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.passes += report.when == "call" and report.passed


def main(arguments: List[str]) -> None:
    pytest, watcher = __import__("pytest"), Watcher()
    # Output that pytest holds back would be lost in a crash, and could not be compared.
    own = ["-s", "--tb=native", "-p", "no:cacheprovider", "-p", "no:faulthandler"]
    status = int(pytest.main([*own, *arguments[1:]], plugins=[watcher]))
    if status and watcher.errors:
        error = watcher.errors[0]
        if type(error).__name__ == "CollectError":
            error = error.__cause__ or error.__context__ or error
        raise error
    if status in NO_SUCH_TEST or not (status or watcher.passes):
        print("torch-bisect: pytest ran no test, or skipped them all", file=sys.stderr)
        sys.exit(SKIP_STATUS)
    sys.exit(status)
