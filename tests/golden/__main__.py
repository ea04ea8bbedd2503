"""Replace every golden with what rowpy prints now. Read the diff before you commit it."""

from tests.golden.cases import CASES, FOLDER, goldens, render

scripts = {path: text for name in CASES for path, text in render(name).items()}
for path in goldens():
    path.unlink()
for path, text in scripts.items():
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
print(f"Wrote {len(scripts)} goldens in {FOLDER}.")
