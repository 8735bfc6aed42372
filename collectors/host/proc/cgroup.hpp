#pragma once

#include <string_view>

#include "collectors/model/work.hpp"

namespace accelstat::host {

/// What the text of /proc/PID/cgroup says that a process belongs to: a pod's uid and a container's
/// id, a container's id alone, a Slurm job, or a unit. All is empty if it says none of these.
///
/// A workload may make groups below its own and call them anything. So the outermost wins, and in a
/// user's own manager there is no pod or job.
Workload workload_in(std::string_view text);

/// From Slurm 26.05 on, a job's group has such an id in place of its number.
bool is_opaque_job_id(std::string_view text);

}  // namespace accelstat::host
