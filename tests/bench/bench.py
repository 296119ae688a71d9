"""
Runs PostgreSQL, PgBouncer and Levee on loopback, in interleaved rounds, and prints each ratio's
median and range as a Markdown table.
"""
import argparse
import contextlib
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "integration"))
from hidden import hiding  # noqa: E402
from latency import connect, far, tables  # noqa: E402
from parts import cap, copy, decide, driver, memory  # noqa: E402
from rig import Bench  # noqa: E402
from throughput import point, rows, writes  # noqa: E402

MAIN_TABLE = (point, rows, writes, far, connect, tables)
WORK = {work.__name__: work for work in (*MAIN_TABLE, hiding, driver, decide, cap, memory, copy)}


def main():
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=WORK,
                        default=[work.__name__ for work in MAIN_TABLE],
                        help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=int, default=1, help="of each run in a round")
    parser.add_argument("--copy-mb", type=int, default=1000, help="the size of each COPY")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        bench = Bench(stack, options.rounds, options.seconds, options.copy_mb)
        print("| Work | Target | Median (range) | Figures |\n|---|---|---|---|")
        for name in options.only:
            WORK[name](bench)


if __name__ == "__main__":
    main()
