"""Make one directory for each temperature and replicate. Safe to run again with more of either."""

import json
from pathlib import Path

TEMPERATURES = [1.5, 2.0, 2.3, 2.6, 3.5]
REPLICATES = 3


def main():
    for temperature in TEMPERATURES:
        for replicate in range(REPLICATES):
            directory = Path("workspace", f"T{temperature}-r{replicate}")
            directory.mkdir(parents=True, exist_ok=True)
            parameters = {
                "temperature": temperature,
                "replicate": replicate,
                "side": 16,
                "sweeps": 1000,
            }
            (directory / "parameters.json").write_text(json.dumps(parameters) + "\n")
    print(f"The workspace has {len(TEMPERATURES) * REPLICATES} directories.")


if __name__ == "__main__":
    main()
