#!/bin/bash
#SBATCH --job-name=simulate-cold+1-rp0000000001
#SBATCH --output=simulate-%j.out
#SBATCH --open-mode=append
#SBATCH --partition=shared
#SBATCH --ntasks=4
#SBATCH --cpus-per-task=2
#SBATCH --mem-per-cpu=1800M
#SBATCH --time=90
#SBATCH --account=abc123

# Made by rowpy. The functions named rowpy_ keep the records, and mark unfinished work.
# shellcheck disable=SC1091,SC2016,SC2034,SC2154,SC2317,SC2329
rowpy_runtime=/templates/runtime
[[ -e $rowpy_runtime/slurm.sh ]] || sleep 10 # a new file can be slow to show on this node
source "$rowpy_runtime/slurm.sh" || exit 1
export ACTION_NAME=simulate ACTION_CLUSTER=anvil ACTION_WORKSPACE_PATH=workspace ACTION_PROCESSES=4
export ACTION_WALLTIME_IN_MINUTES=90 ACTION_THREADS_PER_PROCESS=2
rowpy_root=/project rowpy_token=rp0000000001 rowpy_dry_run=1
rowpy_products=(result) rowpy_notes=(.result.rowpy-unfinished) rowpy_uses_srun=1
rowpy_directories=(cold 'it'\''s hot')
rowpy_start

rowpy_command() {
for directory in "$@"; do
OMP_NUM_THREADS=2 srun --mpi=pmi2 --ntasks=4 --cpus-per-task=2 ./simulate ${directory+"$directory"}

done
}
rowpy_run
rowpy_exit "$rowpy_code"
