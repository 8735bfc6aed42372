#include "collectors/allocations/collector.hpp"
#include "collectors/allocations/device_ids.hpp"
#include "collectors/allocations/job_directory.hpp"
#include "collectors/amd/kfd/topology.hpp"
#include "collectors/simulated/machine.hpp"
#include "tests/support/files.hpp"
#include "tests/support/must.hpp"
#include "tests/support/recording.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

/// By "ALIAS JOB".
std::map<std::string, double> shares_in(const allocations::Grants& grants) {
  std::map<std::string, double> shares;
  for (const auto& grant : grants.list)
    shares[grant.alias + " " + grant.workload.slurm_job_id] = grant.share;
  return shares;
}

}  // namespace

TEST_CASE("allocations: the plugins' ids are split into a name and a replica") {
  using allocations::DeviceId;
  using allocations::dra_device;
  using allocations::plugin_device;
  CHECK(plugin_device("example.com/renamed", "GPU-1a::3") == DeviceId{"GPU-1a", "::3", "nvidia"});
  CHECK(plugin_device("nvidia.com/gpu", "nvidia0/gi1/vgpu2") ==
        DeviceId{"nvidia0/gi1", "/vgpu2", "nvidia"});
  CHECK(plugin_device("gpu.intel.com/xe", "card1-7") == DeviceId{"card1", "-7", "intel"});
  CHECK(plugin_device("amd.com/gpu", "0000:C3:00.0") == DeviceId{"0000:c3:00.0", "", "amd"});
  CHECK(plugin_device("amd.com/cpx_nps4", "amdgpu_xcp_3") == DeviceId{"amdgpu_xcp_3", "", "amd"});
  CHECK(!plugin_device("gpu.intel.com/i915_monitoring", "all"));
  CHECK(!plugin_device("nvidia.com/hostdev", "0000:03:00.2"));
  CHECK(dra_device("gpu.nvidia.com", "gpu-3").value().alias == "gpu-3");
  CHECK(dra_device("gpu.nvidia.com", "gpu-3-mig-1g10gb-me-20-4").value().alias == "gpu-3-mig-20-4");
  // An older driver's form, whose last numbers mean something else.
  CHECK(dra_device("gpu.nvidia.com", "gpu-3-mig-19-0-1").value().alias == "gpu-3-mig-19-0-1");
  CHECK(dra_device("gpu.amd.com", "gpu-9-136").value().alias == "renderD136");
  CHECK(dra_device("gpu.intel.com", "0000-03-00-0-0x56a0").value().alias == "0000:03:00.0");
  CHECK(!plugin_device("amd.com/vnic", "0000:44:00.1"));
  CHECK(!dra_device("compute-domain.nvidia.com", "channel-0"));
}

TEST_CASE("allocations: a job file is read however it was saved") {
  const TempDir folder;
  write_file(folder / "C3:00.0", GENERATE("7\nsEKNKTV3WPV500\n",
                                          "\xEF\xBB\xBF"
                                          "7\r\n\r\n sEKNKTV3WPV500",
                                          "07,sEKNKTV3WPV500;7"));
  write_file(folder / "1", "");
  write_file(folder / ".next", "junk");
  const allocations::Grants grants = allocations::read_job_directory(folder.path()).value();
  CHECK(!grants.trouble);
  CHECK(shares_in(grants) == std::map<std::string, double>{{"0000:c3:00.0 7", 0.5},
                                                           {"0000:c3:00.0 sEKNKTV3WPV500", 0.5}});
}

TEST_CASE("allocations: a bad job file is named and the others count") {
  const TempDir folder;
  write_file(folder / "0", GENERATE(std::string{"12_3\n"}, std::string(5000, '1')));
  write_file(folder / "1", "8\n");
  const allocations::Grants grants = allocations::read_job_directory(folder.path()).value();
  CHECK_THAT(grants.trouble.value().message, has((folder / "0").native()));
  CHECK(shares_in(grants) == std::map<std::string, double>{{"1 8", 1}});
  CHECK(!allocations::read_job_directory(folder / "no/such"));
}

TEST_CASE_METHOD(Recording, "allocations: time counts by the share until the listing is too old") {
  const auto listings = std::make_shared<allocations::SharedListings>();
  const Offer gpu{.device = {"gpu"}, .aliases = {{"half", {"", 0.5}}}};
  const auto collector = allocations::make_offers(listings, {&gpu, 1}).at(0).make();
  listings->publish({{{{{.slurm_job_id = "7"}, "half", 0.25}}, time + 8s}}, time);
  must(collector->start(sink));
  for (int poll = 0; poll < 5; ++poll) {
    time += 3s;
    must(collector->read(sink));
  }
  CHECK(scrape().sum("accelstat_workload_allocated_seconds_total", {{"slurm_job_id", "7"}}) == 1);
  CHECK(sink.take_degradation());
}

TEST_CASE_METHOD(Recording, "allocations: a name whose share is in doubt bills nobody") {
  const auto listings = std::make_shared<allocations::SharedListings>();
  const Offer gpu{.device = {.id = "gpu", .index = "3"}, .aliases = {{"gpu", {"", 0}}, {"3", {}}}};
  const auto collector = allocations::make_offers(listings, {&gpu, 1}).at(0).make();
  sink.partitions() = {{"3.1", {"gi1", 0.25}}};
  must(collector->start(sink));
  for (int scan = 0; scan < 2; ++scan) {
    listings->publish(
        {{{{{.slurm_job_id = "7"}, "gpu"}, {{.slurm_job_id = "8"}, "3"}}, Time::max()}}, time);
    time += 1s;
    must(collector->read(sink));
  }
  CHECK(scrape().count("accelstat_workload_allocated_seconds_total") == 0);
  CHECK(sink.status().losses.at("no_device") == 2);
}

TEST_CASE_METHOD(Recording, "allocations: a grant matches a paused GPU and not one that has gone") {
  const auto listings = std::make_shared<allocations::SharedListings>();
  const Offer gpu{.device = {"gpu"}};
  const auto collector = allocations::make_offers(listings, {&gpu, 1}).at(0).make();
  must(collector->start(sink));
  must(collector->read(sink));
  for (const Stop why : {Stop::request, Stop::exit}) {
    must(collector->stop(sink, why));
    for (int scan = 0; scan < 2; ++scan)
      listings->publish({{{{{.slurm_job_id = "7"}, "gpu"}}, Time::max()}}, time);
    CHECK(listings->latest()->unmatched.size() == (why == Stop::exit ? 1 : 0));
  }
}

TEST_CASE("allocations: a real MI300's eight partitions are each an eighth of their own GPU") {
  const fs::path nodes = reference_data("capabilities/kfd/mi300-cpx/nodes");
  if (lacks(fs::exists(nodes), kCapturesHint)) return;
  const TempDir folder;
  simulated::Machine machine{folder.path()};
  const fs::path sysfs = machine.host().sysfs;
  for (int node = 2; node < 18; ++node) {
    const fs::path copy = sysfs / fmt::format("class/kfd/kfd/topology/nodes/{}", node);
    write_file(copy / "properties", contents(nodes / std::to_string(node) / "properties"));
    write_file(copy / "gpu_id", std::to_string(1000 + node));
    if (node % 8 != 2)
      machine.add_node(fmt::format("platform/amdgpu_xcp_{}", node),
                       fmt::format("renderD{}", 126 + node));
  }
  machine.plug({"0000:05:00.0", "amdgpu", 0, 0x1002, 0x74a1});
  const auto gpus = host::find_gpus(sysfs);
  const Aliases aliases =
      kfd::partition_aliases(sysfs, gpus.at(0), kfd::read_topology(sysfs, gpus).at("0000:05:00.0"));
  CHECK(aliases.size() == 16);
  CHECK(aliases.at("0000:05:00.0").share == 0.125);
  CHECK(aliases.at("amdgpu_xcp_9").share == 0.125);
  CHECK(!aliases.contains("amdgpu_xcp_11"));
}

}  // namespace accelstat::test
