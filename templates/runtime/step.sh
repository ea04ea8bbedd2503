# shellcheck shell=bash disable=SC2034
# The shell of a packed directory's job step: step.sh SETTINGS DIRECTORY

export -n SHELLOPTS BASHOPTS # the setup's options hold for this shell, and not for what it starts
# shellcheck source-path=SCRIPTDIR
{
    source "${0%/*}/strict.sh"
    source "${0%/*}/signals.sh"
}
eval "$1"
rowpy_in_step=1
rowpy_outlast_signals
rowpy_command "$2"
