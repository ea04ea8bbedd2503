"""Print one line for each temperature that has been summarised."""

import json
from pathlib import Path


def main():
    summaries = [json.loads(path.read_text()) for path in Path("summaries").glob("*.json")]
    by_temperature = {summary["temperature"]: summary for summary in summaries}
    print(f"Temperature  Replicates  {'Energy per spin':>16}  {'|Magnetisation|':>16}")
    for temperature, summary in sorted(by_temperature.items()):
        energy, magnetisation = (
            "{mean:.3f} +/- {error:.3f}".format(**summary[quantity])
            for quantity in ("energy", "magnetisation")
        )
        print(f"{temperature:11.2f}  {summary['replicates']:10}  {energy:>16}  {magnetisation:>16}")


if __name__ == "__main__":
    main()
