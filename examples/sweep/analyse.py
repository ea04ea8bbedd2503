"""Average one simulation's samples: analyse.py DIRECTORY."""

import csv
import json
import sys
from pathlib import Path
from statistics import fmean


def main(directory):
    with (directory / "samples.csv").open(newline="") as file:
        samples = list(csv.DictReader(file))
    # The first fifth still remembers the ordered start.
    settled = samples[len(samples) // 5 :]
    averages = {
        "energy": fmean(float(sample["energy"]) for sample in settled),
        # A finite lattice flips between up and down, so the signed mean tends to zero.
        "magnetisation": fmean(abs(float(sample["magnetisation"])) for sample in settled),
    }
    (directory / "averages.json").write_text(json.dumps(averages) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
