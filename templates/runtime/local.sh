# shellcheck shell=bash disable=SC2034,SC2154
# A job on the machine where rowpy runs. rowpy itself ends whatever the job leaves running.

# shellcheck source-path=SCRIPTDIR
source "$rowpy_runtime/job.sh"

rowpy_owner='' # the pid of the rowpy that starts this job
rowpy_path_prefix=''

rowpy_arrive() {
    if [[ ! $rowpy_dry_run ]]; then
        read -r _ || return 1 # rowpy may open this shell early, and sends a line when its turn comes
        exec </dev/null
    fi
    rowpy_record_event start ",\"pid\":$$"
}

rowpy_is_expected() {
    # A job whose rowpy died before it started already counts as ended.
    [[ ! $rowpy_owner ]] || kill -0 "$rowpy_owner" 2>/dev/null || return 1
    rowpy_owner=''
    [[ -e $rowpy_submission ]]
}

rowpy_prepare_commands() { :; }
rowpy_after_command() { :; }
rowpy_guard_group() { :; }
