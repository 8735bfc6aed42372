#pragma once

#include <string>
#include <vector>

namespace accelstat::cli {

/// Runs a program to its end, and passes on the signals that would end us. Returns its status as a
/// shell would: 128 more than a signal that killed it, 127 if it is not found, 126 if it cannot
/// run.
int run_child(std::vector<std::string> words);

}  // namespace accelstat::cli
