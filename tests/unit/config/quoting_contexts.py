"""Every kind of place where a placeholder can stand, and text that is hard to keep intact."""

# Each prints "<", then what PLACEHOLDER stands for, then ">". Some add a line break.
CONTEXTS = {
    "bare": r"printf '<%s>' PLACEHOLDER",
    "joined": r"printf %s \<PLACEHOLDER\>",
    "double": 'printf %s "<PLACEHOLDER>"',
    "single": "printf %s '<PLACEHOLDER>'",
    "ansi": r"printf %s $'\x3cPLACEHOLDER\x3e'",
    "after an apostrophe in quotes": ": \"it's\"; printf '<%s>' PLACEHOLDER",
    "after an escaped quote": r": \' \"; printf %s '<PLACEHOLDER>'",
    "after a comment": "# it's\nprintf '<%s>' PLACEHOLDER",
    "after a hash in a word": ": a#b $# ${#HOME}; printf %s '<PLACEHOLDER>'",
    "after a shift": ": $((1 << 2))\nprintf %s '<PLACEHOLDER>'",
    "after a document": ": <<END\nit's\nEND\nprintf '<%s>' PLACEHOLDER",
    "continued line": "printf '<%s>' \\\n  PLACEHOLDER",
    "assignment": 'text=PLACEHOLDER; printf %s "<$text>"',
    "array": 'list=(PLACEHOLDER); printf "<%s>" "${list[@]}"',
    "default value": "printf '<%s>' \"${unset_variable:-PLACEHOLDER}\"",
    "after a nested quote": """: "${HOME:-"'"}" ${HOME:- #}; printf %s '<PLACEHOLDER>'""",
    "removed prefix": """text=PLACEHOLDER; printf %s "<${text#'PLACEHOLDER'}$text>\"""",
    "pattern": 'text=PLACEHOLDER; [[ $text == PLACEHOLDER ]] && printf %s "<$text>"',
    "subshell": "(printf %s '<PLACEHOLDER>')",
    "substitution": "printf %s \"$(printf %s '<PLACEHOLDER>')\"",
    "substitution in quotes": 'printf %s "$(printf %s "<PLACEHOLDER>")"',
    "substitution in a test": "[[ $(printf '<%s>' PLACEHOLDER >&3; echo 1) -eq 1 ]] 3>&1",
    "substitution in arithmetic": "{ : $(($(printf '<%s>' PLACEHOLDER >&3) + 1)); } 3>&1",
    "backticks": "printf %s \"`printf '<%s>' PLACEHOLDER`\"",
    "process substitution": "cat <(printf %s '<PLACEHOLDER>')",
    "case": "(case x in y) ;; x) printf %s '<PLACEHOLDER>' ;; esac)",
    "here-string": "cat <<<'<PLACEHOLDER>'",
    "document": "cat <<END\n<PLACEHOLDER>\nEND",
    "indented document": "cat <<-END\n\t<PLACEHOLDER>\n\tEND",
    "quoted document": "cat <<'END'\n<PLACEHOLDER>\nEND",
    "second document": ": <<A; cat <<\\B\nit's\nA\n<PLACEHOLDER>\nB",
    "substitution in a document": "cat <<END\n$(printf %s '<PLACEHOLDER>')\nEND",
    "before a document": ": <<END; printf %s \"$(\nprintf '<%s>' PLACEHOLDER)\"\nit's\nEND",
    "second shell": "bash -c 'printf %s \"<$1>\"' bash PLACEHOLDER",
}

ODD_NAMES = [
    "T=1 K",
    "it's",
    "$(touch x)",
    "a*",
    "é#%j",
    "`touch x`",
    'say "hi"',
    "back\\slash",
    "-n",
    " two  spaces ",
    "line\nEND\ntouch x",
    "{directory}",
    "a;b&c|d!",
]


def printing(placeholder):
    """A command that prints the placeholder in each context, with a NUL after each."""
    lines = (f"{context}\nprintf '\\0'" for context in CONTEXTS.values())
    return "\n".join(lines).replace("PLACEHOLDER", placeholder)


def garbled(output, text):
    """What each context printed, where that is not `text`."""
    printed = dict(zip(CONTEXTS, output.split("\0")[:-1], strict=True))
    return {name: got for name, got in printed.items() if got.removesuffix("\n") != f"<{text}>"}
