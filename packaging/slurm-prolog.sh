#!/bin/sh
# Tells accelstat which jobs have which GPUs. Name it as both Prolog and Epilog in slurm.conf, with
# PrologFlags=Alloc, and give accelstat --collector.allocations.job-directory=/run/gpu-jobs.
PATH=/usr/bin:/bin # Slurm gives these scripts none
folder=/run/gpu-jobs
# One line for each of Slurm's GPUs, in its order: a PCI address, a UUID, or INDEX.INSTANCE under MIG.
# Without this file, Slurm's numbers are taken for NVIDIA's indices. They can differ if gres.conf
# lists the GPUs' files by hand.
names=/etc/accelstat/slurm-gpus
# From Slurm 26.05 on, use $SLURM_JOB_SLUID here, or set CgroupJobIdPaths=yes in cgroup.conf.
job=$SLURM_JOB_ID

name_of() {
  if [ -f "$names" ]; then
    awk -v wanted="$1" '{ sub(/^\357\273\277/, ""); sub(/\r/, "") }
      NF && $1 !~ /^#/ && count++ == wanted { print $1 }' "$names"
  else
    echo "$1"
  fi
}

add_job() {
  for gpu in $(echo "$SLURM_JOB_GPUS" | tr , " "); do
    name=$(name_of "$gpu")
    # A GPU that the list lacks shows in accelstat as a loss.
    echo "$job" >>"$folder/${name:-unlisted-$gpu}"
  done
}

remove_job() {
  grep -lsx "$job" "$folder"/* | while read -r file; do
    grep -vx "$job" "$file" >"$folder/.next"
    mv "$folder/.next" "$file"
  done
}

mkdir -p "$folder"
{
  flock --wait 5 9
  case $SLURM_SCRIPT_CONTEXT in
    epilog*) remove_job ;;
    *) add_job ;;
  esac
} 9>"$folder/.lock"
exit 0 # any other status would drain the node
