import pytest

from rowpy.config.export import to_data

DEFAULT = """
[default.action]
command = "default {directory}"
launchers = ["mpi", "openmp"]
resources.processes.per_directory = 2
resources.threads_per_process = 3
group.maximum_size = 4
group.sort_by = ["/a"]
submit_options.site.account = "default"
submit_options.site.custom = ["--qos=long"]
submit_options.site.output_file_path = "logs"
"""


def action(name, more=""):
    return f'[[action]]\nname = "{name}"\ncommand = "run {{directory}}"\n{more}\n'


def test_omitted_keys_have_rows_defaults(load):
    workflow = load(action("a"))
    assert (workflow.workspace.path, workflow.workspace.value_file) == ("workspace", None)
    assert to_data(workflow.actions[0].resources) == {
        "processes": {"per_submission": 1},
        "walltime": {"per_directory": "1h"},
    }


def test_a_key_comes_from_the_action_then_its_source_then_the_default(load):
    copy, _ = load(
        DEFAULT
        + """
[[action]]
name = "copy"
from = "source"
group.maximum_size = 6
submit_options.site.partition = "own"

[[action]]
name = "source"
command = "source {directory}"
group.maximum_size = 5
group.reverse_sort = true
submit_options.site.account = "source"
"""
    ).actions
    assert copy.command == "source {directory}"
    assert to_data(copy.group) == {"maximum_size": 6, "reverse_sort": True, "sort_by": ("/a",)}
    assert to_data(copy.options_on("site")) == {
        "account": "source",
        "partition": "own",
        "custom": ("--qos=long",),
        "output_file_path": "logs",
    }


def test_processes_walltime_and_arrays_are_replaced_whole(load):
    own = 'launchers = []\nresources.processes.per_submission = 8\ngroup.sort_by = ["/b"]'
    [a] = load(DEFAULT + action("a", own)).actions
    assert to_data(a.resources.processes) == {"per_submission": 8}
    assert (a.launchers, a.group.sort_by, a.resources.threads_per_process) == ((), ("/b",), 3)


def test_an_empty_custom_counts_as_omitted(load):
    [a] = load(DEFAULT + action("a", "submit_options.site.custom = []")).actions
    assert a.options_on("site").custom == ("--qos=long",)


def test_false_overrides_an_inherited_true(load):
    default = "[default.action]\ngroup.submit_whole = true\n"
    a, b = load(default + action("a", "group.submit_whole = false") + action("b")).actions
    assert (a.group.submit_whole, b.group.submit_whole) == (False, True)


def test_rowpys_own_tables_merge_key_by_key(load):
    default = '[default.action]\nneeds.nice = 1\nretry.attempts = 3\ncheckpoint.before = "5m"\n'
    own = 'needs.requeue = true\nretry.grace = 0\ncheckpoint.signal = "TERM"'
    [a] = load(default + action("a", own)).actions
    assert (a.needs.nice, a.needs.requeue, a.retry.attempts, a.retry.grace) == (1, True, 3, 0)
    assert (a.checkpoint.signal_name, a.checkpoint.seconds) == ("TERM", 300)


def test_from_takes_the_first_action_of_that_name_and_its_name(load):
    sizes = action("a", "group.maximum_size = 1") + action("a", "group.maximum_size = 2")
    copy = load(sizes + '[[action]]\nfrom = "a"').actions[2]
    assert (copy.name, copy.group.maximum_size) == ("a", 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[default.action]\nfrom = "a"', "default.action may not use 'from'"),
        (action("one") + action("b", 'from = "onw"'), "action[1].from: no action is named 'onw'"),
        (action("a", 'from = "a"'), "'a' uses 'from' itself"),
        ('[[action]]\nname = "a"', "the key 'command' is missing"),
        ('[[action]]\ncommand = "x {directory}"', "the key 'name' is missing"),
        (action("a", 'products = ["x"]') + action("a"), "must have equal products"),
        (
            action("z") + action("a", 'previous_actions = ["z"]') + action("a"),
            "must have equal previous_actions",
        ),
        (action("one") + action("b", 'previous_actions = ["onw"]'), "Did you mean 'one'?"),
        (action("a", 'previous_actions = ["a"]'), "a cycle: a -> a"),
    ],
)
def test_actions_that_do_not_go_together_are_refused(refusal, text, message):
    assert message in refusal(text)


def test_steps_are_ordered_after_their_previous_actions(load):
    workflow = load(
        action("last", 'previous_actions = ["first", "middle"]')
        + action("free")
        + action("middle", 'previous_actions = ["first"]')
        + action("first")
    )
    ordered = workflow.in_step_order(list(workflow.actions))
    assert [action.name for action in ordered] == ["free", "first", "middle", "last"]
    assert workflow.depths == {"free": 0, "first": 0, "middle": 1, "last": 2}


def test_the_defaults_gpu_needs_go_only_to_actions_with_gpus(load):
    workflow = load(
        '[default.action.needs]\ngpu_models = ["a100"]\nnice = 1\n'
        + action("cpu")
        + action("gpu", "resources.gpus_per_process = 1")
        + action("own", 'needs.gpu_backends = ["amd"]')
    )
    assert [to_data(each.needs) for each in workflow.actions] == [
        {"nice": 1},
        {"nice": 1, "gpu_models": ("a100",)},
        {"nice": 1, "gpu_backends": ("amd",)},
    ]
