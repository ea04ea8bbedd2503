# shellcheck shell=bash disable=SC2034,SC2154
# A command fails when any part of it fails.
#
# bash runs an ERR trap just where `set -e` would exit. Unlike `set -e`, a trap can pass over the
# failures inside sourced scripts, and can report one from a subshell whose status nobody reads. The
# report is a line in the file $rowpy_failure.

rowpy_pipes=()     # the text of each pipe that calls rowpy_check_pipe
rowpy_functions='' # those that the setup and the command define, each between spaces
rowpy_lenient=1 rowpy_failure='' rowpy_failed_line='' rowpy_part='' rowpy_in_step=''
rowpy_background='' # the commands started with & that nothing has waited for

rowpy_strict() {
    rowpy_lenient='' rowpy_first_line=${BASH_LINENO[0]} rowpy_depth=$BASH_SUBSHELL
    rowpy_shell=${BASHPID:-$$}
    set -E
    trap 'rowpy_on_error "$?" "$LINENO" "$BASH_COMMAND" "$_"' ERR
    # shellcheck disable=SC2317,SC2329 # the user's code calls it
    wait() { rowpy_wait_and_check "$@"; }
    # shellcheck disable=SC2163 # `set -a` would hand it to every script that the command starts
    export -fn wait
}

rowpy_end_strict() {
    rowpy_lenient=1
    set +E
    [[ $(trap -p ERR) != *rowpy_on_error* ]] || trap - ERR
    unset -f wait
}

rowpy_on_error() { # CODE LINE TEXT LAST_ARGUMENT
    local code=$1 line=$(($2 - rowpy_first_line)) text=${rowpy_part:-$3} part=$rowpy_part
    rowpy_part=''
    if [[ $rowpy_lenient ]] || ! rowpy_is_in_own_code || rowpy_is_inside_source "$3" "$4"; then
        return 0
    fi
    if ((BASH_SUBSHELL > rowpy_depth)); then
        # A closed pipe or a `kill` has ended a helper. If that matters, its parent fails too.
        case $code in 130 | 141 | 143) exit "$code" ;; esac
    elif [[ ! $part$rowpy_in_setup$rowpy_in_step ]] && ((line > 0)); then
        text="line $line: $text"
    fi
    # With no way to report it, a subshell has to stop the command's shell instead.
    rowpy_save_failure "$text" || ((BASH_SUBSHELL == rowpy_depth)) || kill -TERM "$rowpy_shell"
    if [[ $rowpy_in_setup ]] && ((BASH_SUBSHELL == rowpy_depth)); then rowpy_exit 1; fi
    exit "$code"
}

rowpy_is_in_own_code() { # and not in a sourced script, or in a function such as `module`
    local own=" rowpy_probe rowpy_check_pipe rowpy_wait_and_check wait main $rowpy_functions " name
    for name in "${FUNCNAME[@]:2}"; do
        [[ $name != rowpy_command ]] || return 0
        [[ $own == *" $name "* ]] || return 1
    done
}

rowpy_is_inside_source() { # TEXT FILE
    # `source` has the status of whatever its script did last, such as a test. That is a verdict
    # only if the script is missing, or is one that returns statuses on purpose.
    [[ $1 == 'source '* || $1 == '. '* ]] && [[ -f $2 && -r $2 ]] &&
        ! command -p grep -q 'return  *[1-9$]' "$2"
}

rowpy_check_pipe() { # NUMBER [always]: follows a pipe, and keeps its status
    local rowpy_status=$? rowpy_parts=("${PIPESTATUS[@]}") rowpy_each
    for rowpy_each in "${rowpy_parts[@]:0:${#rowpy_parts[@]}-1}"; do
        # 141 is SIGPIPE: a later part had read enough, as `head` does.
        case $rowpy_each in 0 | 141) continue ;; esac
        rowpy_part=${rowpy_pipes[$1]}
        [[ ! ${2-} ]] || rowpy_on_error "$rowpy_each" 0 '' ''
        rowpy_probe "$rowpy_each" "${rowpy_pipes[$1]}"
    done
    return "$rowpy_status"
}

rowpy_started() { # follows an &, because a bare `wait` drops the statuses
    rowpy_background+=" $BASH_SUBSHELL:$! "
}

rowpy_wait_and_check() { # [ID...]
    local rowpy_status rowpy_each IFS=$' \t\n'
    (($#)) || for rowpy_each in $rowpy_background; do
        [[ $rowpy_each == "$BASH_SUBSHELL":* ]] || continue
        rowpy_status=0
        builtin wait "${rowpy_each#*:}" 2>/dev/null || rowpy_status=$?
        if rowpy_was_warned "$rowpy_status" || kill -0 "${rowpy_each#*:}" 2>/dev/null; then
            return "$rowpy_status" # a trap has cut the wait short
        fi
        rowpy_background=${rowpy_background/ $rowpy_each /}
        case $rowpy_status in
        0 | 130 | 141 | 143) ;;
        *) rowpy_probe "$rowpy_status" 'a command in the background' ;;
        esac
    done
    for rowpy_each in "$@"; do # these statuses are the user's to read, and -n may take any
        rowpy_background=${rowpy_background/ $BASH_SUBSHELL:$rowpy_each /}
        [[ $rowpy_each != [-%]* ]] || rowpy_background=''
    done
    builtin wait "$@" && return 0
    rowpy_status=$?
    rowpy_was_warned "$rowpy_status" || rowpy_probe "$rowpy_status" 'a command in the background'
    return "$rowpy_status"
}

rowpy_was_warned() { # CODE: this attempt cannot count any more, so the user's code may save freely
    [[ $rowpy_relay ]] && (($1 > 128)) && [[ $(kill -l "$1" 2>/dev/null) == "$rowpy_relay" ]] &&
        rowpy_lenient=1
}

rowpy_probe() { # CODE TEXT: fail here, so that bash runs the trap unless the status is being tested
    rowpy_part=$2
    [[ $rowpy_lenient ]] || rowpy_return "$1"
    rowpy_part=''
}

rowpy_return() { return "$1"; }

rowpy_watch_for_failure() { # ITEM, or "setup"
    rowpy_failure=$rowpy_stem.$1${rowpy_repeats:+.$SLURM_JOB_ID}.failure rowpy_failed_line=''
    [[ ! $rowpy_restarted || ! -e $rowpy_failure ]] || : >|"$rowpy_failure"
}

rowpy_save_failure() { # TEXT
    (
        [[ ! $rowpy_umask ]] || umask "$rowpy_umask"
        # Placeholders stand in the script as ${name+"$name"}, which is hard to read.
        printf '%s\n' "${1%%$'\n'*}" |
            command -p sed -E 's/\$\{[a-z_0-9]+(\[.\])?\+"([^"]*)"\}/\2/g' >>"$rowpy_failure"
    ) 2>/dev/null
}

rowpy_tell_failure() {
    [[ -s $rowpy_failure ]] && IFS= read -r rowpy_failed_line <"$rowpy_failure" || return 0
    printf 'rowpy: what failed is %s\n' "$rowpy_failed_line" >&2
    # shellcheck disable=SC2016
    echo 'rowpy: every part must succeed, unless it has `|| true` or the action has' \
        'strict = false.' >&2
}
