#!/bin/bash
#SBATCH --job-name=simulate-cold+1-rp0000000001
#SBATCH --output=simulate-%j.out
#SBATCH --open-mode=append
#SBATCH --partition=shared
#SBATCH --ntasks=1
#SBATCH --time=120
#SBATCH --signal=B:USR1@300

# Made by rowpy. The action's own command is near the end, in rowpy_command.
# Names and values stand in quotes, and traps call some of the functions, hence:
# shellcheck disable=SC2016,SC2034,SC2317,SC2329

# --- This job and its directories

rowpy_task=0
rowpy_token=rp0000000001
rowpy_ledger=.rowpy/ledger rowpy_submission=/dev/null rowpy_record=/dev/null # a dry run
rowpy_attempts=() rowpy_parents=()
rowpy_directories=(cold 'it'\''s hot') rowpy_values_0=(0.5 2)
rowpy_todo=("${!rowpy_directories[@]}") # the positions of those that are still to do

export ACTION_WORKSPACE_PATH=workspace
export ACTION_CLUSTER=sandbox
export ACTION_NAME=simulate
export ACTION_PROCESSES=1
export ACTION_WALLTIME_IN_MINUTES=120
unset ACTION_PROCESSES_PER_DIRECTORY ACTION_THREADS_PER_PROCESS ACTION_GPUS_PER_PROCESS

# --- The record, from which rowpy learns what the job did

rowpy_note() { # EVENT [FIELDS]: add a line to this job's record
    local now=${EPOCHSECONDS-}
    [[ $now ]] || printf -v now '%(%s)T' -1 2>/dev/null || now=$(date +%s) # for older shells
    printf '{"event":"%s","time":%s%s}\n' "$1" "$now" "${2-}" >>"$rowpy_record"
}

rowpy_read() { # RECORD: set rowpy_done[position] to each finished directory's code and signal
    local line item pattern='"finish".*\[([0-9,]+)\],"code":([0-9]+),"signal":"([A-Za-z]*)"'
    rowpy_done=()
    [[ -e $1 ]] || return 0
    while read -r line; do
        [[ $line =~ $pattern ]] || continue
        for item in ${BASH_REMATCH[1]//,/ }; do
            rowpy_done[item]=${BASH_REMATCH[2]}${BASH_REMATCH[3]}
        done
    done <"$1"
}

rowpy_exit() { # CODE
    local code=$1 ticks=-1 user='' system=''
    if [[ ! ${rowpy_ended-} ]]; then
        rowpy_ended=1
        if [[ -r /proc/$$/stat ]]; then # the CPU time of this shell's children
            IFS=' ' read -r _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ user system _ </proc/$$/stat
            ticks=$((user + system))
        fi
        rowpy_note end ",\"code\":$code,\"cpu_ticks\":$ticks"
    fi
    exit "$code"
}

rowpy_withdraw() { # rowpy has given this job up, and may have given its work to another
    echo "rowpy: this job was withdrawn, so it does nothing." >&2
    [[ -e $rowpy_submission ]] || { rowpy_ended=1 && rm -f "$rowpy_record"; }
    rowpy_exit 0
}

rowpy_signal='' rowpy_ended=''
rowpy_stop() { # SIGNAL: begin no more directories
    rowpy_signal=$1 rowpy_interrupted=1
    rowpy_note signal ",\"signal\":\"$1\""
}

rowpy_catch_signals() {
    trap 'rowpy_stop TERM' TERM
    trap 'rowpy_stop INT' INT
    trap 'rowpy_stop HUP' HUP
    trap 'rowpy_woken=1 rowpy_interrupted=1' CONT
    trap rowpy_warn_command USR1
}

# --- Running the command

rowpy_outlast_signals() { # the shell around a program must not die while the program is stopping
    trap : TERM
}

rowpy_launch() { # POSITION: runs in a subshell, so the command's exit or cd stays its own
    rowpy_outlast_signals
    workspace_path=workspace
    value_0=${rowpy_values_0[$1]}
    ACTION_ATTEMPT=${rowpy_attempts[$1]:-1}
    set +m
    rowpy_command "${rowpy_directories[$1]}"
}

rowpy_work() { # POSITION...: run the command, and record how it ends
    printf -v rowpy_items '%s,' "$@"
    rowpy_items=",\"items\":[${rowpy_items%,}]" rowpy_woken='' rowpy_result=1
    rowpy_note begin "$rowpy_items" || return 0
    set -m # gives the command a process group, so that a signal reaches all of it
    (rowpy_launch "$1") &
    rowpy_group=$!
    set +m
    rowpy_wait "$rowpy_group"
    rowpy_result=$?
    # A script or pipe around the program dies of the signal while the program still saves.
    while [[ $rowpy_signal ]] && kill -0 -- "-$rowpy_group" 2>/dev/null; do sleep 0.2; done
    rowpy_group=''
    # Slurm ends a job with CONT and then TERM. The command may have had its TERM before this shell.
    if [[ $rowpy_woken ]]; then sleep 1; fi
    rowpy_note finish "$rowpy_items,\"code\":$rowpy_result,\"signal\":\"$rowpy_signal\""
    ((rowpy_result == 0)) || printf 'rowpy: %s exited with code %s in %q.\n' \
        "$ACTION_NAME" "$rowpy_result" "${rowpy_directories[$1]}" >&2
}

rowpy_wait() { # PID: a trap cuts `wait` short, so wait again
    local code
    while :; do
        rowpy_interrupted=''
        wait "$1"
        code=$?
        [[ $rowpy_interrupted && $code -gt 128 ]] || return "$code"
    done
}

rowpy_group=''
rowpy_warn_command() { # the time limit is near
    rowpy_interrupted=1
    [[ ! $rowpy_signal ]] || return 0
    rowpy_stop checkpoint
    [[ $rowpy_group ]] || return 0
    # srun would not pass this signal on, so Slurm delivers it to the steps.
    # shellcheck disable=SC2009 # pgrep would count the zombie that an earlier srun left
    if ps -e -o pgid=,stat=,comm= | grep -E "^ *$rowpy_group +[^Z ]+ +srun$" >/dev/null; then
        scancel --signal=TERM "$rowpy_job"
        return 0
    fi
    kill -TERM -- "-$rowpy_group"
}

# --- Start

rowpy_job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}
read -r rowpy_host </proc/sys/kernel/hostname # $HOSTNAME may be the login node's
rowpy_start=",\"job\":\"$rowpy_job\",\"unique_id\":\"$SLURM_JOB_ID\""
rowpy_start+=",\"host\":\"${rowpy_host%%.*}\",\"memory_per_cpu_mb\":$((SLURM_MEM_PER_CPU + 0))"
if [[ $SLURM_RESTART_COUNT ]]; then # Slurm requeued this job, so leave out what it had finished
    rowpy_read "$rowpy_record"
    for rowpy_item in "${!rowpy_done[@]}"; do
        [[ ${rowpy_done[rowpy_item]} == *[A-Za-z] ]] || unset 'rowpy_todo[rowpy_item]'
    done
    echo >>"$rowpy_record" # ends a line that the last run left half-written
fi
# A folder made a moment ago may not be visible on this node yet.
rowpy_note start "$rowpy_start" || { sleep 10 && rowpy_note start "$rowpy_start"; } || exit 1
trap 'rowpy_exit $?' EXIT
rowpy_catch_signals
for rowpy_void in "$rowpy_ledger/void/$rowpy_token"{,".$rowpy_task"}; do
    [[ ! -e $rowpy_void ]] || rowpy_withdraw
done
# A job that the ledger has forgotten may have been replaced. A new file can be slow to show here.
[[ -e $rowpy_submission ]] || { sleep 10 && [[ -e $rowpy_submission ]]; } || rowpy_withdraw
[[ ${rowpy_todo[*]} ]] || rowpy_exit 0

directories=()
export ACTION_ATTEMPT=1
for rowpy_item in "${rowpy_todo[@]}"; do
    directories+=("${rowpy_directories[rowpy_item]}")
    ((rowpy_attempts[rowpy_item] <= ACTION_ATTEMPT)) || ACTION_ATTEMPT=${rowpy_attempts[rowpy_item]}
done

# --- The action

rowpy_command() {
for directory in "$@"; do
echo ${value_0+"$value_0"} > ${workspace_path+"$workspace_path"}/${directory+"$directory"}/result

done
}

rowpy_code=0
for rowpy_item in "${rowpy_todo[@]}"; do
    [[ ! $rowpy_signal ]] || break
    rowpy_work "$rowpy_item"
    ((rowpy_result == 0)) || { rowpy_code=2 && break; }
done
case $rowpy_signal in TERM | INT | HUP) rowpy_code=143 ;; esac

rowpy_exit "$rowpy_code"
