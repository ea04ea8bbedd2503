"""Looks at the files that lie outside the directories: shared products and shared inputs."""

import os
import time

from rowpy.config.workflow import FILE_NAME, Workflow
from rowpy.state.groups import WholeGroups
from rowpy.state.shared import Shared, shared_groups
from rowpy.workspace.check import Check
from rowpy.workspace.index import Index
from rowpy.workspace.loading import SETTLING_NANOSECONDS
from rowpy.workspace.notes import note_beside
from rowpy.workspace.products import joint_sign, sign_of


def look_at_shared(workflow: Workflow, index: Index, groups: WholeGroups, check: Check) -> Shared:
    shared: Shared = {}
    for action in (action for action in workflow.actions if action.shared_products):
        for group in shared_groups(index, groups, action):
            paths = [f"{workflow.root}/{path}" for path in sorted(group.paths)]
            signs = [sign_of(path)[0] for path in paths]
            group.sign, group.is_present = joint_sign(signs), all(signs)
            group.is_noted = any(os.path.exists(note_beside(path)) for path in paths)
            shared.setdefault(action.name, []).append(group)
        shared.setdefault(action.name, [])
    if patterns := sorted({each for action in workflow.actions for each in action.shared_inputs}):
        from rowpy.workspace.input_columns import shared_fingerprints

        products = (path for own in shared.values() for group in own for path in group.paths)
        left_out = {FILE_NAME, os.path.normpath(workflow.workspace.path), *products}
        settled = time.time_ns() - SETTLING_NANOSECONDS
        index.shared_inputs = shared_fingerprints(check, workflow.root, patterns, left_out, settled)
    return shared
