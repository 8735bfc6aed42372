// Stands in for libdoca_common. Its cards are those of the simulated machine in the file that
// SIMULATED_DPA_MACHINE names, which the test and every program that it starts share.

#include <cstdlib>

#include "tests/stand_ins/doca_export.hpp"

namespace {

[[gnu::constructor]] void attach_machine() {
  const char* file = std::getenv("SIMULATED_DPA_MACHINE");
  using accelstat::simulated::DpaMachine;
  accelstat::simulated::doca::attach(DpaMachine::open(file != nullptr ? file : "").value());
}

}  // namespace

EXPORT_SIMULATED(doca_devinfo_create_list);
EXPORT_SIMULATED(doca_devinfo_destroy_list);
EXPORT_SIMULATED(doca_devinfo_get_pci_addr_str);
EXPORT_SIMULATED(doca_dev_open);
EXPORT_SIMULATED(doca_dev_close);
EXPORT_SIMULATED(doca_error_get_name);
EXPORT_SIMULATED(doca_version_runtime);
EXPORT_SIMULATED(doca_log_backend_create_with_file_sdk);
EXPORT_SIMULATED(doca_log_backend_set_sdk_level);
