# Jobs of a real Slurm, on one node.
# shellcheck shell=bash disable=SC2154 # machine.sh sets the variables

hostname node1
echo "127.0.0.1 localhost node1" >/etc/hosts
ip address add 127.0.0.2/8 dev lo # with only 127.0.0.1, Slurm resolves no address
cat >/etc/slurm/slurm.conf <<END
ClusterName=test
SlurmctldHost=node1
SlurmUser=root
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
MpiDefault=none
MessageTimeout=60
FirstJobId=4200
SelectType=select/cons_tres
GresTypes=gpu
$(example install.md Prolog=)
NodeName=node1 CPUs=1 Gres=gpu:1
PartitionName=all Nodes=node1 Default=YES OverSubscribe=FORCE:4
END
touch /etc/slurm/cgroup.conf
echo "Name=gpu File=/dev/dri/renderD128" >/etc/slurm/gres.conf

plug_in_gpus
install_service
echo amdgpu.0 >/etc/accelstat/slurm-gpus
example install.md job-directory >>"$config"
systemctl reload accelstat
systemctl start munge slurmctld slurmd
eventually says idle sinfo

# shellcheck disable=SC2016 # the job's shell expands it
work='exec 3<>/dev/dri/renderD128; for _ in $(seq "$0"); do echo >&3; done; sleep 600'
printf '#!/bin/sh\nsh -c '\''%s'\'' 20\n' "$work" | sbatch --quiet --gpus=1 --chdir=/tmp
eventually shows 'workload_executions_total.*slurm_job_id="4200"' 20
eventually shows 'workload_busy_seconds_total.*slurm_job_id="4200"' 0.2
eventually says 'allocated_seconds_total{device="amdgpu.0",slurm_job_id="4200"}' get /metrics
scancel 4200
eventually test ! -s /run/gpu-jobs/amdgpu.0
pass "the shipped prolog gives a job its allocated seconds, and the epilog ends them"
srun --quiet sh -c "$work" 30 </dev/null &
eventually shows 'workload_executions_total.*slurm_job_id="4201"' 30
eventually shows 'workload_busy_seconds_total.*slurm_job_id="4201"' 0.3
shows 'device_executions_total.device="amdgpu.0"' 50
pass "under $(sinfo --version), a batch job and an srun are each billed exactly to their id"
