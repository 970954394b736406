#!/usr/bin/env bash
# Joins the array's shards: merge.sbatch SHARDS OUT. See `submit`.
#SBATCH --job-name=quotasim-merge
#SBATCH --kill-on-invalid-dep=yes
set -euo pipefail

folders=()
for ((index = 0; index < $1; index++)); do
  folders+=("$2.shards/$index")
done
exec "${QUOTASIM:-quotasim}" merge "${folders[@]}" --out "$2"
