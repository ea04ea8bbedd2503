"""Chooses the groups to submit."""

from collections.abc import Collection, Iterator, Mapping

from rowpy.config.actions import Action
from rowpy.selection.groups import form_groups, group_sizes
from rowpy.selection.status import Survey
from rowpy.support import bits
from rowpy.support.errors import PlanError
from rowpy.support.text import some

Choice = tuple[Action, list[int]]
ByAction = Mapping[str, Collection[str]]
"""Directories, by the name of an action."""


def eligible_groups(survey: Survey, actions: list[Action], skip_failed: bool) -> Iterator[Choice]:
    """Every action is checked at once; groups are formed only as they are taken."""
    wanted: list[tuple[Action, int]] = []
    taken: dict[str, int] = {}
    for action in actions:
        standing = survey.standing(action)
        rows = standing.eligible & ~(standing.failed if skip_failed else 0)
        _claim(survey, taken, action, rows)
        group_sizes(survey.index, action, rows)  # raises if they cannot be sorted
        if action.group.submit_whole:
            problems: list[str] = []
            _whole_groups_within(survey, action, rows, problems)
            if problems:
                raise PlanError(problems[0])
        wanted.append((action, rows))
    return ((a, group) for a, rows in wanted for group in form_groups(survey.index, a, rows))


def chained_groups(
    survey: Survey, actions: list[Action], skip_failed: bool, left_out: list[str]
) -> Iterator[Choice]:
    """Eligible groups, and those whose previous actions are queued or come earlier in the chain."""
    barred = {
        name: [directory for directory, mark in marks.items() if mark.failed and skip_failed]
        for name, marks in survey.activity.marks.items()
    }
    return _foreseen_groups(survey, actions, survey.activity.followable(), barred, left_out)


def ripe_groups(
    survey: Survey,
    actions: list[Action],
    under_way: ByAction,
    barred: ByAction,
    left_out: list[str],
) -> Iterator[Choice]:
    """Eligible groups that no directory is still on its way to join."""
    count = survey.index.count
    eligible = {id(a): bits.to_flags(survey.standing(a).eligible, count) for a in actions}
    for action, group in _foreseen_groups(survey, actions, under_way, barred, left_out):
        if all(map(eligible[id(action)].__getitem__, group)):
            yield action, group


def _foreseen_groups(
    survey: Survey,
    actions: list[Action],
    under_way: ByAction,
    barred: ByAction,
    left_out: list[str],
) -> Iterator[Choice]:
    """The groups that there will be if all goes well, step by step.

    `left_out` receives the reason for each submit_whole group that cannot become whole.
    """
    index = survey.index
    coming = {name: index.rows_of(directories) for name, directories in under_way.items()}
    taken: dict[str, int] = {}
    for action in survey.workflow.in_step_order(actions):
        standing = survey.standing(action)
        rows = (standing.eligible | standing.waiting) & ~index.rows_of(barred.get(action.name, ()))
        for name in action.previous_actions:
            can_complete = survey.workflow.named(name)[0].products
            rows &= (survey.completed(name) | coming.get(name, 0)) if can_complete else 0
        _claim(survey, taken, action, rows)
        if action.group.submit_whole:
            groups = _whole_groups_within(survey, action, rows, left_out)
            rows = bits.from_rows([row for group in groups for row in group], index.count)
        else:
            groups = list(form_groups(index, action, rows))
        coming[action.name] = coming.get(action.name, 0) | rows
        yield from ((action, group) for group in groups)


def whole_groups(survey: Survey, action: Action) -> dict[int, list[int]]:
    """The groups formed from every included directory, by their first row."""
    everyone = survey.standing(action, survey.index.everything).included
    return {group[0]: group for group in form_groups(survey.index, action, everyone)}


def _whole_groups_within(
    survey: Survey, action: Action, rows: int, problems: list[str]
) -> list[list[int]]:
    """The whole groups that `rows` hold. `problems` receives a reason for each partial one."""
    names, present = survey.index.names, bits.to_flags(rows, survey.index.count)
    found = []
    for group in whole_groups(survey, action).values() if rows else ():
        missing = sorted(names[row] for row in group if not present[row])
        if not missing:
            found.append(group)
        elif len(missing) < len(group):
            member = next(names[row] for row in group if present[row])
            problems.append(
                f"'{action.name}' has submit_whole, and the group of '{member}' would lack "
                f"{some(missing)}. See why with `rowpy show directories --action {action.name}`."
            )
    return found


def _claim(survey: Survey, taken: dict[str, int], action: Action, rows: int) -> None:
    if twice := taken.get(action.name, 0) & rows:
        raise PlanError(
            f"Two actions named '{action.name}' would both submit directory "
            f"'{survey.index.names[bits.first(twice)]}'. Change their group.include so that "
            "each directory is in only one."
        )
    taken[action.name] = taken.get(action.name, 0) | rows
