# A current kernel, whose scheduler's events have other names and fields than Linux 6.1's.
# shellcheck shell=bash disable=SC2034 # machine.sh uses the variable

job_event=drm_sched_job_queue
make -s -C "/lib/modules/$(uname -r)/build" M=/test/drivers obj-m=stand_in_gpu.o modules
plug_in_gpus
install_service
check_gpu_work
pass "on Linux $(uname -r), under $(systemctl --version | head -n 1), the unit counts exactly"
