"""Commands are checked by what a real bash makes of them."""

import contextlib
import os
import subprocess
import tempfile

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rowpy.config.commands import parse_command
from rowpy.support.quoting import quote, words
from tests.unit.config.quoting_contexts import garbled, printing

SHELL_PIECES = [*" \t\n'\"\\$`*?[]{}()<>|&;#!~=,-%éa\x01\x7f\udcff", "$(touch x)", "END", "${HOME}"]
TEXT = st.lists(st.sampled_from(SHELL_PIECES)).map("".join) | st.text(
    st.characters(codec="utf-8", exclude_characters="\0")
)


def bash(script):
    """The script's output. It may not complain, or make a file."""
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(["bash"], input=os.fsencode(script), cwd=folder, capture_output=True)
        assert (done.stderr, os.listdir(folder)) == (b"", [])
    return os.fsdecode(done.stdout)


def run(command, value="7", directories=("a b", "c")):
    variables = f"directory=d value_0={quote(value)} directories=({words(directories)})"
    return bash(f"{variables} workspace_path='my space'\n{parse_command(command).text}")


@given(TEXT)
@example("")
def test_any_value_stays_text_in_every_context(value):
    assert garbled(run(": {directory}\n" + printing("{/key}"), value), value) == {}


@given(st.lists(TEXT | st.text("ab,.=-"), max_size=4))
def test_a_list_of_words_reaches_bash_on_one_line(values):
    assert "\n" not in words(values)
    script = (
        f'list=({words(values)}); for word in "${{list[@]}}"; do printf \'%s\\0\' "$word"; done'
    )
    assert bash(script).split("\0")[:-1] == values


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        ("{directories}", "<a b><c>"),
        ('"{directories}"', "<a b><c>"),
        ('"all: {directories}"', "<all: a b c>"),
        ("'{directories}'", "<a b c>"),
        ("{directories} {}", "<a b><c><{}>"),
        ("{workspace_path}/{directory}_2", "<my space/d_2>"),
        ("{directory}/{a,b} {directory}{/a,/b}", "<d/a><d/b><d/a><d/b>"),
        ("{directory}{/old,}", "<d/old><d>"),
        ("{directory} '{/x/ && n++}' '{/x/!p}'", "<d><{/x/ && n++}><{/x/!p}>"),
        ("{directories} '/a/{/b/d;}'", "<a b><c></a/{/b/d;}>"),
        ("{directory} {/two words}", "<d><7>"),
        ("{directory} ${directory} ${#directory}", "<d><d><1>"),
        ("{directory} '{print $1}' '{/x/ {n++}}'", "<d><{print $1}><{/x/ {n++}}>"),
        ("{directory} '{\"n\": {/n}}'", '<d><{"n": 7}>'),
        ("{directory} $(({/n} * 2)) $[{/n} + 1]", "<d><14><8>"),
        (
            r"""{directory} \{directory} "\{/n}" '\{}' $'\{/n}'""",
            "<d><{directory}><{/n}><{}><{/n}>",
        ),
        (r"{directory} \\{/n} '\\{/n}' 'a\{3\}'", r"<d><\7><\\7><a\{3\}>"),
        (r"{directories} '/a/\{/b/p}' '\{directroy}'", "<a b><c></a/{/b/p}><{directroy}>"),
    ],
)
def test_only_placeholders_are_replaced(arguments, printed):
    assert run(f"printf '<%s>' {arguments}") == printed


def test_a_quoted_document_expands_nothing_but_its_placeholders():
    body = "$HOME `id` \\n \\{directory} {directory} \\\n"
    assert run(f"cat <<'THE END'\n{body}THE END") == "$HOME `id` \\n {directory} d \\\n"


def test_a_case_pattern_does_not_end_a_substitution():
    assert run("""echo "$(case x in x) echo '{directory}' ;; esac)" """) == "d\n"


@pytest.mark.parametrize(
    ("text", "evaluated"),
    [
        ("echo $((1 + ({/n})))", True),
        ('echo "$[{/n}]"', True),
        ("for ((i = 0; i < {/n}; i++)); do :; done", True),
        ("echo ${list[{/n}]}", True),
        ("if :; then list[{/n}]=c; fi", True),
        ("echo option[{/n}]=c", False),
        ("echo ${text:{/n}}", True),
        ('echo "${list[@]:${start}:{/n}}"', True),
        ("[[ {/n} -gt 1 ]]", True),
        ('[[ ( 1 -le "{/n}" ) ]]', True),
        ("[[ a =~ [[:alpha:]] && '{/n}' -eq 1 ]]", True),
        ("cat <<END\n$(({/n}))\nEND", True),
        ("[ {/n} -gt 1 ]", False),
        ("[[ {/n} == a && 1 -gt 0 ]]", False),
        ("echo ${text:-{/n}} $((1)) {/n} ${list[0]}{/n} '$(({/n}))'", False),
    ],
)
def test_arithmetic_is_noticed_wherever_bash_would_run_a_value(text, evaluated):
    command = parse_command(f": {{directory}}\n{text}")
    assert command.in_arithmetic == ({"/n"} if evaluated else set())
    script = f"text=abc list=(a b) start=0 value_0='list[$(echo ran >&3)0]'\n{command.text}"
    assert ("ran\n" in bash(f"exec 3>&1 >/dev/null 2>&1\n{script}")) == evaluated


@pytest.mark.parametrize(
    ("text", "each_directory"),
    [
        ("make # {directory}", True),
        ("make # {directories}", False),
        ("make {directory} # not {directories}", True),
    ],
)
def test_a_comment_decides_how_a_command_runs_only_if_nothing_else_does(text, each_directory):
    assert parse_command(text).each_directory == each_directory


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("run ${directory} \\{directory}", "neither {directory} nor {directories}"),
        ("run {directory} {directories}", "both {directory} and {directories}"),
        ("run {directories} {/t}", "{/t}, which needs {directory}"),
        ("run {directroy}", "Did you mean {directory}?"),
        ("run { Directories }", "Did you mean {directories}?"),
        ("run {workspace}/{directory}", "Did you mean {workspace_path}?"),
        ("$(cat <<A\n" * 1000, "limit of 128"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistaken_command_is_refused(text, cause):
    with pytest.raises(ValueError) as error:
        parse_command(text)
    assert cause in str(error.value)


FRAGMENTS = [
    *"'\"\\`$(){}[]#\n a",
    "$(",
    "$((",
    "${a[",
    "<<",
    "<<-",
    "<<'A'",
    "\nA\n",
    "[[ ",
    " ]]",
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(FRAGMENTS)).map("".join))
def test_text_without_placeholders_is_never_changed(text):
    assert parse_command(": {directories}\n" + text).text.partition("\n")[2] == text


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*FRAGMENTS, "{directory}", "{/a}", "{}"])).map("".join))
def test_any_command_is_refused_or_names_a_variable_for_each_pointer(text):
    with contextlib.suppress(ValueError):
        command = parse_command(text)
        assert all(f"${{value_{n}" in command.text for n in range(len(command.pointers)))
