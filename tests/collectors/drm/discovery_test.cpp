// Folders in the shapes that real kernels give their devices.

#include "collectors/host/sysfs/gpu.hpp"
#include "collectors/simulated/machine.hpp"
#include "tests/support/files.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

struct Sysfs {
  void add(const std::string& device, const std::string& driver, const std::string& node) {
    machine.add_node(device, node);
    bind(device, driver);
  }

  void bind(const std::string& device, const std::string& driver) const {
    const fs::path path = machine.host().sysfs / "devices" / device;
    fs::create_directories(path);
    if (!driver.empty()) fs::create_symlink("../../bus/any/drivers/" + driver, path / "driver");
  }

  [[nodiscard]] std::map<std::string, std::string> drivers() const {
    std::map<std::string, std::string> found;
    for (const host::Gpu& gpu : host::find_gpus(machine.host().sysfs)) found[gpu.id] = gpu.driver;
    return found;
  }

  TempDir folder;
  simulated::Machine machine{folder.path()};
};

}  // namespace

TEST_CASE_METHOD(Sysfs, "drm: vgem and partitions are no devices and rocket and virtio are named") {
  add("faux/vgem", "faux_driver", "renderD128");
  add("platform/vgem", "", "renderD129");
  add("platform/amdgpu_xcp_0", "", "renderD130");
  add("platform/rknn", "", "accel0");
  add("pci0000:00/0000:00:04.0", "virtio-pci", "renderD131");
  bind("pci0000:00/0000:00:04.0/virtio2", "virtio_gpu");
  CHECK(drivers() ==
        std::map<std::string, std::string>{{"0000:00:04.0", "virtio_gpu"}, {"rknn", "rocket"}});
}

}  // namespace accelstat::test
