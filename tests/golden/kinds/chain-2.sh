#!/bin/bash
#SBATCH --job-name=analyse-cold+1-rp0000000002
#SBATCH --output=analyse-%j.out
#SBATCH --dependency=afterany:JOB1
#SBATCH --open-mode=append
#SBATCH --partition=shared
#SBATCH --ntasks=1
#SBATCH --time=120

# Made by rowpy. The action's own command is near the end, in rowpy_command.
# Names and values stand in quotes, and traps call some of the functions, hence:
# shellcheck disable=SC2016,SC2034,SC2317,SC2329

# --- This job and its directories

rowpy_task=0
rowpy_token=rp0000000002
rowpy_ledger=.rowpy/ledger rowpy_submission=/dev/null rowpy_record=/dev/null # a dry run
rowpy_attempts=() rowpy_parents=()
rowpy_directories=(cold 'it'\''s hot') rowpy_parents=('rp0000000001.0 each 0:0 1:1')
rowpy_todo=("${!rowpy_directories[@]}") # the positions of those that are still to do

export ACTION_WORKSPACE_PATH=workspace
export ACTION_CLUSTER=sandbox
export ACTION_NAME=analyse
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
}

# --- Running the command

rowpy_outlast_signals() { # the shell around a program must not die while the program is stopping
    trap 'exit 143' TERM
}

rowpy_launch() { # POSITION: runs in a subshell, so the command's exit or cd stays its own
    rowpy_outlast_signals
    rowpy_command
}

rowpy_work() { # POSITION...: run the command, and record how it ends
    printf -v rowpy_items '%s,' "$@"
    rowpy_items=",\"items\":[${rowpy_items%,}]" rowpy_woken='' rowpy_result=1
    rowpy_note begin "$rowpy_items" || return 0
    (rowpy_launch "$1")
    rowpy_result=$?
    # Slurm ends a job with CONT and then TERM. The command may have had its TERM before this shell.
    if [[ $rowpy_woken ]]; then sleep 1; fi
    rowpy_note finish "$rowpy_items,\"code\":$rowpy_result,\"signal\":\"$rowpy_signal\""
    ((rowpy_result == 0)) || echo "rowpy: $ACTION_NAME exited with code $rowpy_result." >&2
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

# The previous actions may have run since this job was submitted. See which directories they
# completed: products alone do not tell, since a command that failed can leave them behind.
rowpy_unready=()
rowpy_check_parent() { # RECORD RULE MINE:THEIRS...: an earlier job, and positions in both
    local rule=$2 pair result good=0
    rowpy_read "$rowpy_ledger/records/$1.jsonl"
    shift 2
    for result in "${rowpy_done[@]}"; do
        [[ ${result%checkpoint} != 0 ]] || good=$((good + 1))
    done
    for pair in "$@"; do
        result=${rowpy_done[${pair#*:}]}
        case $rule in
        each) [[ ${result%checkpoint} == 0 ]] ;;
        together) # one command had them all: unless it was killed, the products tell
            [[ $result == 0checkpoint || ($result =~ ^[0-9]+$ && $result -le 128) ]] ;;
        *) ((good == rule)) ;; # the size of a group that counts only as a whole
        esac || rowpy_unready[${pair%:*}]=1
    done
}
for rowpy_parent in "${rowpy_parents[@]}"; do
    # shellcheck disable=SC2086
    rowpy_check_parent $rowpy_parent
done
rowpy_workspace=/project/workspace rowpy_inputs=(result)
for rowpy_item in "${rowpy_todo[@]}"; do
    for rowpy_input in "${rowpy_inputs[@]}"; do
        rowpy_path=$rowpy_workspace/${rowpy_directories[rowpy_item]}/$rowpy_input
        [[ -e $rowpy_path ]] || rowpy_unready[rowpy_item]=1
    done
done
for rowpy_item in "${rowpy_todo[@]}"; do
    [[ ${rowpy_unready[rowpy_item]} ]] || continue
    printf 'rowpy: skipping %q, because a previous action did not complete.\n' \
        "${rowpy_directories[rowpy_item]}" >&2
    rowpy_note skip ",\"items\":[$rowpy_item]"
    unset 'rowpy_todo[rowpy_item]'
done
[[ ${rowpy_todo[*]} ]] || rowpy_exit 0

directories=()
export ACTION_ATTEMPT=1
for rowpy_item in "${rowpy_todo[@]}"; do
    directories+=("${rowpy_directories[rowpy_item]}")
    ((rowpy_attempts[rowpy_item] <= ACTION_ATTEMPT)) || ACTION_ATTEMPT=${rowpy_attempts[rowpy_item]}
done

# --- The action

rowpy_command() {
printf '%s\n' ${directories[@]+"${directories[@]}"} > analysed

}

rowpy_code=0
if [[ ! $rowpy_signal ]]; then
    rowpy_work "${rowpy_todo[@]}"
    ((rowpy_result == 0)) || rowpy_code=1
fi
case $rowpy_signal in TERM | INT | HUP) rowpy_code=143 ;; esac

rowpy_exit "$rowpy_code"
