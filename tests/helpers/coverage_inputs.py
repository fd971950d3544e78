"""One change to a small project, and its coverage in each format."""

import json

OLD_SOURCE = """def total(items):
    return sum(items)
"""
NEW_SOURCE = """RATE = 2

def total(items):
    if not items:
        return 0
    return sum(items) * RATE

def refund(amount):
    return -amount
"""
PATH, EXECUTED_LINES, MISSED_LINES = "shop/cart.py", [1, 3, 4, 6, 8], [5, 9]


def format_lcov(executed=EXECUTED_LINES, missed=MISSED_LINES, path=PATH):
    lines = [f"DA:{line},{int(line in executed)}" for line in sorted(executed + missed)]
    return "\n".join(["TN:", f"SF:{path}", *lines, "end_of_record", ""])


def create_coverage_files():
    """Return the same measurement by format."""
    counts = {line: int(line in EXECUTED_LINES) for line in sorted(EXECUTED_LINES + MISSED_LINES)}
    ranges = {str(line): {"start": {"line": line}, "end": {"line": line}} for line in counts}
    function = {"name": "refund", "decl": ranges["8"], "loc": ranges["9"]}
    istanbul_file = {"statementMap": ranges, "s": counts, "fnMap": {"0": function}, "f": {"0": 0}}
    python_file = {"executed_lines": EXECUTED_LINES, "missing_lines": MISSED_LINES, "contexts": {"1": [""]}}
    return {
        "lcov": format_lcov().replace("DA:1,", "FN:8,refund\nFNDA:0,refund\nDA:1,"),
        "cobertura": '<?xml version="1.0"?>\n<coverage><sources><source>/build/shop</source></sources><packages>'
        '<package><classes><class filename="cart.py"><lines>'
        + "".join(f'<line number="{line}" hits="{count}"/>' for line, count in counts.items())
        + "</lines></class></classes></package></packages></coverage>",
        "jacoco": '<!DOCTYPE report PUBLIC "-//JACOCO//DTD Report 1.1//EN" "report.dtd"><report name="a">'
        '<package name="shop"><class sourcefilename="cart.py"><method name="refund" line="9">'
        '<counter type="METHOD" missed="1" covered="0"/></method></class><sourcefile name="cart.py">'
        + "".join(f'<line nr="{line}" mi="0" ci="{count}"/>' for line, count in counts.items())
        + "</sourcefile></package></report>",
        "coverage.py": json.dumps({"meta": {"format": 3}, "files": {PATH: python_file}}),
        "istanbul": json.dumps({f"/build/{PATH}": istanbul_file}),
        "go": "mode: set\n" + "".join(f"example.org/{PATH}:{line}.1,{line}.9 1 {n}\n" for line, n in counts.items()),
    }


def write_change(workspace, prefix=""):
    """Commit the old source on main, and leave the new one uncommitted on a branch."""
    workspace.write(prefix + PATH, OLD_SOURCE)
    workspace.commit()
    workspace.run_git("checkout", "-b", "change")
    workspace.write(prefix + PATH, NEW_SOURCE)


def run_review(workspace, *arguments, **options):
    """Return the JSON of a review against main."""
    workspace.run("review", *arguments, "--base-ref", "main", **options)
    return workspace.read_json("reports/review.review.json")


def get_missed_lines(review):
    return {file["path"]: file["lines"]["missed"] for file in review["changedFiles"] if "lines" in file}
