"""A study of three steps, whose products spell out all that they were made from."""

import json
from collections import Counter

# Like many programs, each step does nothing if its output is there.
STEP = """\
out=$1; shift
[ ! -e "$out" ] || exit 0
echo "$ACTION_NAME $out" >> attempts
echo "${ACTION_REDO-0}" > "${out%/*}/redo-$ACTION_NAME"
echo "run $$ $RANDOM$RANDOM" > "$out"
while [ -e "${out%/*}/hold-$ACTION_NAME" ]; do sleep 0.1; done
[ ! -e "${out%/*}/fail-$ACTION_NAME" ] || exit 3
word=$1; shift
{ echo "$word"; cat "$@"; } >> "$out"
"""
WORKFLOW = """\
workspace.value_file = "value.json"
default.action.retry.grace = 0

[[action]]
name = "simulate"
command = "bash step workspace/{directory}/sim simulate0-{/T} model.py workspace/{directory}/in"
products = ["sim"]
inputs = ["in"]
shared_inputs = ["model.py"]

[[action]]
name = "analyse"
command = "bash step workspace/{directory}/ana analyse0 workspace/{directory}/sim"
products = ["ana"]
previous_actions = ["simulate"]

[[action]]
name = "mean"
command = "bash step means/{/kind} mean0 $(printf 'workspace/%s/ana ' {directories})"
shared_products = ["means/{/kind}"]
previous_actions = ["analyse"]
group = {sort_by = ["/kind"], split_by_sort_key = true}
"""
VALUES = {"a": {"T": 1.5, "kind": "x"}, "b": {"T": 2, "kind": "x"}, "c": {"T": 3, "kind": "y"}}
RUN = ("run", "--interval=0.3")


class Study:
    def __init__(self, project, workflow=WORKFLOW):
        self.project, self._seen = project, Counter()
        project.workflow(workflow)
        project.write("step", STEP)
        project.write("model.py", "one\n")
        project.write("attempts")
        for name, value in VALUES.items():
            self.add(name, value)

    def add(self, name, value):
        self.project.directories({name: value})
        self.project.write(f"workspace/{name}/in", f"in {name}\n")

    def edit(self, old, new, path="workflow.toml"):
        assert old in self.project.read(path)
        self.project.write(path, self.project.read(path).replace(old, new))

    def run(self, *more, code=0):
        """Return the attempts that it made."""
        self.said = self.project.run(*RUN, *more, code=code).stderr
        return self.new_attempts()

    def new_attempts(self):
        """Each as the action and the directory, or the kind for a mean."""
        now = Counter(self.project.read("attempts").splitlines())
        new, self._seen = now - self._seen, now
        return sorted(f"{line.split()[0]} {line.split('/')[1]}" for line in new.elements())

    def stale(self, action, *more):
        """The reasons, by directory."""
        listing = self.project.run("show", "directories", "-a", action, "--stale", "--json", *more)
        found = json.loads(listing.stdout)["directories"]
        return {each["name"]: "; ".join(each["stale_reasons"]) for each in found}

    def all_stale(self):
        return {a: own for a in ("simulate", "analyse", "mean") if (own := self.stale(a))}

    def leftovers(self):
        return [path.name for path in self.project.root.rglob(".*.rowpy-*")]
