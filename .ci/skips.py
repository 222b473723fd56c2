"""Makes a skipped test a failure under CI, where everything but a real GPU is installed.

`skips.py unittest ARGUMENT...` runs `python -m unittest ARGUMENT...`, and `skips.py ctest FILE`
reads what `ctest --output-junit FILE` wrote. Skips are accepted unless CI is `true` or `1`.
"""

import os
import sys
import unittest
from xml.etree import ElementTree

# A test of tests/gpu that the fake GPUs cannot run gives one of these in its reason.
REAL_GPU_REASONS = (
    "it is about CUDA's allocator",
    "it is about streams that run at once",
    "needs a real GPU",
)


def skipped_by_ctest(junit_file: str) -> dict[str, str]:
    """Returns the output of each test that was skipped or is disabled, by the test's name."""
    return {
        case.attrib["name"]: case.findtext("system-out", "").strip()
        for case in ElementTree.parse(junit_file).iter("testcase")
        if case.get("status") in ("notrun", "disabled")
    }


def accept(skipped: dict[str, str]) -> bool:
    """Takes the reasons by test, prints the skips that CI refuses, and says if there were none."""
    if os.environ.get("CI") not in ("true", "1"):
        return True
    refused = {
        name: reason
        for name, reason in skipped.items()
        if not any(allowed in reason for allowed in REAL_GPU_REASONS)
    }
    for name, reason in refused.items():
        print(f"error: under CI, {name} must not be skipped: {reason}", file=sys.stderr)
    return not refused


def main() -> int:
    match sys.argv[1:]:
        case ["ctest", junit_file]:
            passed = accept(skipped_by_ctest(junit_file))
        case ["unittest", *arguments]:
            sys.path[0] = os.getcwd()
            result = unittest.main(module=None, argv=["unittest", *arguments], exit=False).result
            skipped = {test.id(): reason for test, reason in result.skipped}
            found_tests = result.testsRun > 0 or bool(skipped)
            passed = accept(skipped) and result.wasSuccessful() and found_tests
        case _:
            print(__doc__, file=sys.stderr)
            return 2
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
