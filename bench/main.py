"""Prints the tables of docs/performance.md."""

import argparse
import random

import plain
import reports
import review
import scale
import served
import sites
import traces

BENCHMARK_NAMES = ("reports", "plain", "served", "sites", "review", "traces", "growth", "shapes", "commands", "readers")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=BENCHMARK_NAMES, default=BENCHMARK_NAMES)
    parser.add_argument(
        "--sizes", nargs="+", type=int, default=[100, 2000, 20_000], help="scenario counts of the reports"
    )
    parser.add_argument("--seed", type=int, default=random.randrange(1000, 10_000), help="default: random")
    arguments = parser.parse_args()
    print(f"Seed {arguments.seed}\n\n| Work | sitegen | Peer | Ratio | Target |\n| --- | --- | --- | --- | --- |")
    notes: list[str] = []
    for size in arguments.sizes if "reports" in arguments.only else ():
        reports.compare_with_allure(size, arguments.seed, 9 if size < 20_000 else 3, notes)
    if "plain" in arguments.only:
        plain.measure_real_suite(5)
    if "served" in arguments.only:
        served.measure_explorer(20_000, arguments.seed)
    if "sites" in arguments.only:
        sites.measure_feature_pages(100, arguments.seed, 5)
        sites.measure_feature_pages(1000, arguments.seed, 3)
        sites.measure_authored_pages(1000, arguments.seed, 3)
    if "review" in arguments.only:
        review.compare_with_diff_cover(arguments.seed)
    if "traces" in arguments.only:
        traces.measure_traces(notes)
    print("", *notes, sep="\n")
    tables = {
        "growth": scale.measure_growth,
        "shapes": scale.measure_shapes,
        "commands": scale.measure_other_commands,
        "readers": plain.measure_readers,
    }
    for name, print_table in tables.items():
        if name in arguments.only:
            print_table(arguments.seed)


if __name__ == "__main__":
    main()
