# shellcheck shell=bash disable=SC2034,SC2154
# Runs every directory at once, each with its share of the job.

rowpy_run_packed() {
    local rowpy_item rowpy_worker
    rowpy_new_notes=()
    set -m # without it, background commands would ignore some signals
    for rowpy_item in "${rowpy_todo[@]}"; do
        [[ ! $rowpy_signal ]] || break
        rowpy_work_on "$rowpy_item" "${#rowpy_workers[@]}" 218>&- &
        rowpy_workers+=("$!")
        rowpy_guard_group "$!"
    done
    set +m
    for rowpy_worker in "${rowpy_workers[@]}"; do
        rowpy_wait "$rowpy_worker" || rowpy_code=2
    done
    # A worker that learns of a preemption cannot tell this shell.
    [[ $rowpy_code == 0 || $rowpy_signal ]] || rowpy_after_command
}

rowpy_work_on() { # ITEM SLOT: runs in a subshell
    set +m
    rowpy_workers=()
    rowpy_catch_signals
    ((rowpy_gpus_each == 0)) || rowpy_share_gpus "$2"
    rowpy_attempt "$1"
    [[ $rowpy_result == 0 && ! ${rowpy_signal#checkpoint} ]]
}

rowpy_share_gpus() { # SLOT: keep only this directory's share of the job's GPUs
    local variable ids share
    for variable in CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES ZE_AFFINITY_MASK; do
        IFS=, read -r -a ids <<<"${!variable}"
        printf -v share '%s,' "${ids[@]:$1*rowpy_gpus_each:rowpy_gpus_each}"
        [[ $share == , ]] || export "$variable=${share%,}"
    done
}
