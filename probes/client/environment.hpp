#pragma once

#include <sys/resource.h>

#include <cstdlib>
#include <cstring>

/// What the workload's user has chosen for its process.
namespace accelstat::probes {

/// A variable that is 1 or 0. Any other value is taken as none.
inline bool switch_variable(const char* name, bool otherwise) {
  const char* value = ::secure_getenv(name);
  if (value == nullptr) return otherwise;
  return std::strcmp(value, "1") == 0 || (otherwise && std::strcmp(value, "0") != 0);
}

/// Writing past this limit would kill the program.
inline bool fits_in_a_file(std::size_t size) {
  rlimit limit{};
  return ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

}  // namespace accelstat::probes
