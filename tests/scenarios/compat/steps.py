"""Short ways to write actions and to see what rowpy makes of them."""

import re

from rowpy.schedulers.slurm.directives import options_in

VALUES = '[workspace]\nvalue_file = "value.json"\n'
MAKE_OUT = "touch workspace/{directory}/out"


def action(name="a", command=MAKE_OUT, more="", products='["out"]'):
    """An [[action]] table. `more` is further lines of TOML."""
    return (
        f"\n[[action]]\nname = '{name}'\ncommand = '''\n{command}'''\n"
        f"products = {products}\n{more}\n"
    )


def site(*partitions, more=""):
    """A Slurm cluster named "site", whose partitions p0, p1, ... hold the given lines."""
    head = f'[[cluster]]\nname = "site"\nscheduler = "slurm"\nidentify.always = true\n{more}\n'
    tables = (
        f'[[cluster.partition]]\nname = "p{n}"\n{keys}\n' for n, keys in enumerate(partitions)
    )
    return head + "".join(tables)


def dry_run(project, *arguments):
    """The sbatch options of each script that would be sent, and the messages."""
    result = project.run("submit", "--dry-run", *arguments)
    scripts = re.split(r"^#!.*\n", result.stdout, flags=re.MULTILINE)[1:]
    lines = (re.findall(r"^#SBATCH (.*)", script, re.MULTILINE) for script in scripts)
    return [options_in(header) for header in lines], result.stderr


def names(project, *arguments, **options):
    return project.run("show", "directories", "--short", *arguments, **options).lines
