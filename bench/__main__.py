"""Runs the cases, and writes a table, the measurements and a chart."""

import argparse
import dataclasses
import json
import math
import tempfile
from pathlib import Path

from matplotlib.figure import Figure

from bench.cases import counts, gp, learners, linear, scale
from bench.measure import Bench, Row, Run

CASES = {
    case.__name__: case
    for case in (
        *(linear.fa, linear.cfa, linear.ibfa, linear.large_ibfa, linear.gaps, linear.corners),
        *(gp.evaluation, gp.threads, gp.growth, gp.oil, gp.faces, gp.pose),
        *(learners.lda, learners.amortised),
        *(counts.cells, counts.cell_lines),
        *(scale.million, scale.minibatches, scale.ranks, scale.reading),
    )
}
HEADING = "| Case | Cofactor | Compiling | Against | Ratio | Target |\n|---|---|---|---|---|---|"


def describe(run: Run) -> str:
    if math.isinf(run.seconds):
        facts = [f"short of it after {run.trace[-1][0]:.3g} s"]
    else:
        facts = [f"{run.seconds:.3g} s"]
    facts.append(f"{run.megabytes:,.0f} MB")
    if run.quality is not None:
        facts.append(f"ends at {run.quality:,.{0 if abs(run.quality) > 1000 else 3}f}")
    return ", ".join(facts)


def table_line(row: Row) -> str:
    compiling = f"{row.compile_seconds:.1f} s" if row.compile_seconds else ""
    peers = "; ".join(f"{run.who}: {describe(run)}" for run in row.peers)
    if not row.peers:
        return f"| {row.case} | {describe(row.ours)} | {compiling} | | | {row.target} |"
    times = row.fastest.seconds / row.ours.seconds
    ratio = f"{times:,.0f}" if times >= 100 else f"{times:.3g}" if times > 0 else "none"
    return f"| {row.case} | {describe(row.ours)} | {compiling} | {peers} | {ratio} | {row.target} |"


def draw(rows: list[Row], path: Path) -> None:
    """The objective against time, for the cases where a peer has a trace."""
    races = [row for row in rows if row.peers and row.peers[0].trace]
    if not races:
        return
    figure = Figure(figsize=(4 * len(races), 3.2), layout="constrained")
    for axes, row in zip(figure.subplots(1, len(races), squeeze=False)[0], races, strict=True):
        for run in (row.ours, *row.peers):
            axes.semilogx(*zip(*run.trace, strict=True), label=run.who)
        bound = row.peers[0].trace[-1][1]
        top = max(bound, row.ours.trace[-1][1])
        depth = max(3 * (top - bound), 0.05 * abs(bound))
        axes.axhline(bound, color="grey", linewidth=0.5)
        axes.set(title=row.case, xlabel="seconds", ylim=(bound - depth, top + 0.1 * depth))
    figure.axes[0].set_ylabel("bound")
    figure.axes[0].legend()
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--out", type=Path, default=Path("bench-results"))
    options = parser.parse_intermixed_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no case is called {', '.join(sorted(unknown))}; see --help")
    options.out.mkdir(parents=True, exist_ok=True)

    rows: list[Row] = []
    print(HEADING)
    for name in options.cases or CASES:
        with tempfile.TemporaryDirectory() as work:
            for row in CASES[name](Bench(options.data.resolve(), Path(work))):
                rows.append(row)
                print(table_line(row), flush=True)
        (options.out / "table.md").write_text("\n".join([HEADING, *map(table_line, rows), ""]))
        (options.out / "runs.json").write_text(json.dumps([dataclasses.asdict(r) for r in rows]))
        draw(rows, options.out / "traces.png")


main()
