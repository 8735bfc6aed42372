#include "collectors/drm/engine_names.hpp"
#include "collectors/drm/fdinfo/text.hpp"
#include "collectors/host/sysfs/gpu.hpp"
#include "tests/support/files.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {

TEST_CASE("fdinfo: the samples of seven drivers") {
  if (lacks(fs::exists(reference_data("fdinfo")), kCapturesHint)) return;
  const std::uint64_t total = 7655183225;
  const std::map<std::string, fdinfo::Client> expected{
      {"amdgpu-issue", {"amdgpu", "0000:08:00.0", 217, {{"gfx", {107322799}}}}},
      {"amdxdna-issue", {"amdxdna_accel_driver", "0000:c5:00.1", 76, {{"npu-amdxdna", {0}}}}},
      {"i915-kernel-doc",
       {"i915",
        "0000:00:02.0",
        7,
        {{"render", {9288864723}},
         {"copy", {2035071108}},
         {"video", {0, {}, {}, 2}},
         {"video-enhance", {0}}}}},
      {"i915-man-page-patch",
       {"i915",
        "0000:00:02.0",
        39,
        {{"render", {346249}}, {"copy", {0}}, {"video", {0, {}, {}, 2}}, {"video-enhance", {0}}}}},
      {"msm-commit-message", {"msm", "", 7, {{"gpu", {1734371319, 1153645024}}}}},
      {"panfrost-kernel-doc",
       {"panfrost",
        "",
        14,
        {{"fragment", {1846584880, 1424359409}}, {"vertex-tiler", {71932239, 52617357}}}}},
      {"panthor-kernel-doc", {"panthor", "", 10, {{"panthor", {111110952750, 94439687187}}}}},
      {"xe-kernel-doc",
       {"xe",
        "0000:03:00.0",
        3,
        {{"rcs", {{}, 28257900, total}},
         {"bcs", {{}, 0, total}},
         {"vcs", {{}, 0, total, 2}},
         {"vecs", {{}, 0, total, 2}},
         {"ccs", {{}, 0, total, 4}}}}}};
  std::size_t samples = 0;
  for (const auto& file : fs::directory_iterator{reference_data("fdinfo")}) {
    if (file.path().extension() != ".txt") continue;
    ++samples;
    const fdinfo::Client& wanted = expected.at(file.path().stem());
    std::string text = contents(file.path());
    for (int form = 0; form < 2; ++form) {
      const fdinfo::Client client = fdinfo::parse_client(text).value().value();
      CHECK(std::tie(client.driver, client.pci_address, client.id) ==
            std::tie(wanted.driver, wanted.pci_address, wanted.id));
      CHECK(client.engines == wanted.engines);
      // The kernel writes a tab.
      for (std::size_t at = 0; (at = text.find(": ", at)) != std::string::npos;) text[++at] = '\t';
    }
  }
  CHECK(samples == expected.size());
}

TEST_CASE("fdinfo: bad text is refused with its line") {
  const auto error = [](const std::string& line) {
    return fdinfo::parse_client("drm-client-id:\t1\n" + line).error().message;
  };
  for (const char* value :
       {"", "12", "12 ms", "-1 ns", "1.5 ns", "99999999999999999999 ns", "1 ns 2"}) {
    CHECK_THAT(error(fmt::format("drm-engine-gfx:\t{}\n", value)),
               has("line 2: drm-engine-gfx: expected"));
  }
  CHECK_THAT(error("drm-cycles-rcs: x"), has("line 2: drm-cycles-rcs"));
  CHECK_THAT(fdinfo::parse_client("drm-engine-gfx: 1 ns\n").error().message,
             has("no drm-client-id"));
  CHECK_FALSE(fdinfo::parse_client("pos:\t0\nflags:\t02\n").value());
  CHECK(fdinfo::parse_client("drm-client-id: 1\ndrm-engine-dec: 1 ns\ndrm-engine-dec: 2 ns")
            .value()
            ->engines.at("dec") == fdinfo::Usage{3});
}

TEST_CASE("drm: the names of engines") {
  const std::map<std::string, std::vector<std::string>> rings{
      {"render", {"gfx", "gfx_0.0.0", "rcs", "render"}},
      {"compute", {"comp_1.2.0", "compute", "compute_1.0.0", "ccs"}},
      {"copy", {"sdma1", "dma", "bcs", "copy"}},
      {"video", {"vcn_unified_0", "uvd_enc1", "dec", "enc_1", "vcs", "video"}}};
  for (const auto& [engine, names] : rings) {
    for (const std::string& name : names) CHECK(drm::engine_named(name) == engine);
  }
  for (const char* name : {"video-enhance", "vecs", "jpeg_dec_0", "vertex-tiler", "decoder"}) {
    CHECK(drm::engine_named(name) == name);
  }
}

}  // namespace accelstat::test
