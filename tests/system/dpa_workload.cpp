// `dpa_workload start` puts a card with one process and thread into the simulated machine that
// SIMULATED_DPA_MACHINE names. `dpa_workload run` has it do 100 executions of 1,800 cycles.

#include <cstdlib>
#include <mutex>
#include <string_view>

#include "collectors/simulated/dpa_card.hpp"

int main(int count, char** arguments) {
  const char* file = std::getenv("SIMULATED_DPA_MACHINE");
  if (count != 2 || file == nullptr) return 2;
  const auto machine = accelstat::simulated::DpaMachine::open(file);
  if (!machine) return 1;
  const std::lock_guard lock{**machine};
  if (arguments[1] == std::string_view{"start"}) {
    auto& card = (*machine)->add_card("0000:03:00.0");
    card.spawn(0, "filter");
    card.spawn_thread(0, 0, "main");
  } else {
    (*machine)->cards().front().run(0, 0, {1, 1800, 900, 100});
  }
  return 0;
}
