"""`rowpy report`."""

import click

from rowpy.cli import options
from rowpy.cli.terminal import print_json, print_lines, terminal
from rowpy.config.clusters import Cluster
from rowpy.config.durations import format_duration
from rowpy.planning.plan import priced
from rowpy.reports.usage import ActionUsage, usage_report
from rowpy.support.text import counted, figure, printable

_BAR_WIDTH = 30


@click.command("report", epilog="Example: rowpy report -a simulate")
@options.pattern
@options.as_json
def command(pattern: str | None, as_json: bool) -> None:
    """Compare what ended jobs used with what they asked for."""
    context = options.open_project()
    usages = usage_report(context, context.actions(pattern))
    if as_json:
        print_json({"actions": usages, "price_unit": context.cluster.price_unit})
        return
    if not usages:
        terminal.tell("No job has ended yet.")
        return
    lines = [line for usage in usages for line in _lines(usage, context.cluster)]
    advised = [usage for usage in usages if usage.suggestions]
    lines.append(
        "These lines of workflow.toml would fit better:"
        if advised
        else "The figures in workflow.toml fit what is known."
    )
    for usage in advised:
        lines += ["", f"# in the action '{usage.action}'", *usage.suggestions]
    print_lines(map(printable, lines))


def _lines(usage: ActionUsage, cluster: Cluster) -> list[str]:
    walltime = memory = "unknown"
    if usage.median_seconds is not None and usage.longest_seconds is not None:
        median, longest = map(format_duration, (usage.median_seconds, usage.longest_seconds))
        walltime = f"median {median}, longest {longest}"
    walltime += f"; asked for up to {format_duration(usage.requested_seconds)}"
    if usage.walltime_fraction is not None:
        walltime += f" ({usage.walltime_fraction:.0%} used)"
    if usage.peak_memory_mb is not None:
        memory = f"{figure(usage.peak_memory_mb)} MB per {usage.memory_per.upper()}"
    if usage.requested_memory_mb:
        memory += f"; asked for {usage.requested_memory_mb:,} MB"
    facts = {
        "Walltime": walltime,
        "CPU efficiency": "unknown"
        if usage.cpu_efficiency is None
        else f"{usage.cpu_efficiency:.0%}",
        "Peak memory": memory,
        "Cost": "unknown" if usage.cost is None else priced(usage.cost, cluster),
        "Failures": ", ".join(f"{count:,} {cause}" for cause, count in usage.failures.items())
        or "none",
    }
    lines = [f"{usage.action}: {counted(usage.jobs, 'job')}"]
    lines += [f"  {name:16}{text}" for name, text in facts.items()]
    labels = [
        f"{format_duration(b.from_seconds)} to {format_duration(b.to_seconds)}"
        for b in usage.histogram
    ]
    tallest = max((each.jobs for each in usage.histogram), default=1)
    for number, (label, each) in enumerate(zip(labels, usage.histogram)):
        bar = "#" * -(-each.jobs * min(_BAR_WIDTH, tallest) // tallest)
        title = "" if number else "Run times"
        lines.append(f"  {title:16}{label:{max(map(len, labels))}}  {bar} {each.jobs:,}")
    return [*lines, ""]
