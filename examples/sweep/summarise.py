"""Combine the replicates of one temperature: summarise.py OUTPUT WORKSPACE NAME..."""

import json
import math
import sys
from pathlib import Path
from statistics import fmean, stdev


def mean_and_error(values):
    error = stdev(values) / math.sqrt(len(values)) if len(values) > 1 else math.nan
    return {"mean": fmean(values), "error": error}


def main(output, directories):
    parameters = json.loads((directories[0] / "parameters.json").read_text())
    replicates = [json.loads((path / "averages.json").read_text()) for path in directories]
    summary = {"temperature": parameters["temperature"], "replicates": len(replicates)}
    for quantity in ("energy", "magnetisation"):
        summary[quantity] = mean_and_error([replicate[quantity] for replicate in replicates])
    output.write_text(json.dumps(summary) + "\n")


if __name__ == "__main__":
    output, workspace, *names = sys.argv[1:]
    main(Path(output), [Path(workspace, name) for name in names])
