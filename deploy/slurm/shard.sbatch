#!/usr/bin/env bash
# One task of the array: shard.sbatch SHARDS OUT SCENARIO [FLAGS]. See `submit`.
#SBATCH --job-name=quotasim-shard
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

exec "${QUOTASIM:-quotasim}" run "${@:3}" --jobs "${SLURM_CPUS_PER_TASK:-1}" \
  --shard "$SLURM_ARRAY_TASK_ID/$1" --out "$2.shards/$SLURM_ARRAY_TASK_ID"
