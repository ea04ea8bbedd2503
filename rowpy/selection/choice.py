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
            for _, problem in _with_problems(survey, action, rows):
                if problem:
                    raise PlanError(problem)
        wanted.append((action, rows))
    return ((a, group) for a, rows in wanted for group in form_groups(survey.index, a, rows))


def chained_groups(
    survey: Survey, actions: list[Action], skip_failed: bool, left_out: list[str]
) -> Iterator[Choice]:
    """Eligible groups, and those whose previous actions are queued or come earlier in the chain."""
    queued = {
        name: [directory for directory, job in holders.items() if job.can_be_followed]
        for name, holders in survey.activity.holders.items()
    }
    barred = {
        name: [directory for directory, mark in marks.items() if mark.failed and skip_failed]
        for name, marks in survey.activity.marks.items()
    }
    return _foreseen_groups(survey, actions, queued, barred, left_out)


def ripe_groups(
    survey: Survey, actions: list[Action], barred: ByAction, left_out: list[str]
) -> Iterator[Choice]:
    """Eligible groups that no directory is still on its way to join."""
    eligible = {
        id(a): bits.to_flags(survey.standing(a).eligible, survey.index.count) for a in actions
    }
    for action, group in _foreseen_groups(
        survey, actions, survey.activity.holders, barred, left_out
    ):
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
            completes = survey.workflow.named(name)[0].products
            rows &= survey.completed(name) | coming.get(name, 0) if completes else 0
        _claim(survey, taken, action, rows)
        chosen = []
        for group, problem in _with_problems(survey, action, rows):
            if problem:
                left_out.append(problem)
            else:
                chosen += group
                yield action, group
        coming[action.name] = coming.get(action.name, 0) | bits.from_rows(chosen, index.count)


def whole_groups(survey: Survey, action: Action) -> dict[int, list[int]]:
    """The groups formed from every included directory, by their first row."""
    everyone = survey.standing(action, survey.index.everything).included
    return {group[0]: group for group in form_groups(survey.index, action, everyone)}


def _with_problems(
    survey: Survey, action: Action, rows: int
) -> Iterator[tuple[list[int], str | None]]:
    """Each group, with the reason why submit_whole forbids it, if it does."""
    names = survey.index.names
    wholes = whole_groups(survey, action).values() if action.group.submit_whole and rows else ()
    whole_of = {row: whole for whole in wholes for row in whole}
    for group in form_groups(survey.index, action, rows):
        problem = None
        if whole_of and whole_of[group[0]] != group:
            missing = sorted(set(whole_of[group[0]] + whole_of[group[-1]]) - set(group))
            problem = (
                f"'{action.name}' has submit_whole, and the group of '{names[group[0]]}' would "
                f"lack {some([names[row] for row in missing])}. "
                f"See why with `rowpy show directories --action {action.name}`."
            )
        yield group, problem


def _claim(survey: Survey, taken: dict[str, int], action: Action, rows: int) -> None:
    if twice := taken.get(action.name, 0) & rows:
        raise PlanError(
            f"Two actions named '{action.name}' would both submit directory "
            f"'{survey.index.names[bits.first(twice)]}'. Change their group.include so that "
            "each directory is in only one."
        )
    taken[action.name] = taken.get(action.name, 0) | rows
