#include <nlohmann/json.hpp>

#include "collectors/allocations/job_directory.hpp"
#include "collectors/allocations/kubelet.hpp"
#include "collectors/amd/kfd/topology.hpp"
#include "collectors/amd/sqtt/kernel_trace.hpp"
#include "collectors/amd/sqtt/trace_name.hpp"
#include "collectors/drm/jobs/saved_tgids.hpp"
#include "collectors/drm/oa/metrics.hpp"
#include "collectors/host/proc/pod_names.hpp"
#include "collectors/host/proc/tasks.hpp"
#include "collectors/sensors/gpu_metrics.hpp"
#include "common/base/text.hpp"
#include "common/protocol/kernel_name.hpp"
#include "config/configuration.hpp"
#include "config/web.hpp"
#include "daemon/cli/recording_folder.hpp"
#include "daemon/cli/terminal.hpp"
#include "daemon/cli/top_table.hpp"
#include "daemon/control/protocol.hpp"
#include "daemon/control/suspensions.hpp"
#include "daemon/http/gzip.hpp"
#include "daemon/http/passwords.hpp"
#include "daemon/ledger/label_set.hpp"
#include "daemon/system/settings.hpp"
#include "probes/ranges/settings.hpp"
#include "tests/collectors/sensors/tables.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace accelstat::fuzz {
namespace {

Seeds rocprof_seeds() {
  return {
      "\"Kernel_Name\",\"Thread_Id\",\"Dispatch_Id\",\"Start_Timestamp\",\"End_Timestamp\"\r\n\"a<"
      "b, c>\",7,1,10,20\n\"\",7,2,30,35\n",
      "382_14_shader_engine_0_7.att", "gemm_se3.att"};
}

void read_rocprof(std::string_view input) {
  sqtt::parse_trace_name(input);
  sqtt::KernelTrace::read(file_of(input), go_on, true).map([](const auto& trace) {
    std::ignore = trace.thread_of(2);
  });
  std::ignore = sqtt::KernelTrace::for_each(file_of(input), go_on, [](const auto&) {});
}

Seeds gpu_metrics_seeds() {
  return {test::gpu_metrics_table(4, {1}), test::gpu_metrics_table(9, {1, 2, 3, 4})};
}

void read_gpu_metrics(std::string_view input) {
  const auto metrics = sensors::parse_gpu_metrics(input);
  require(!metrics || !metrics->is_integrated || !metrics->microjoules);
}

Seeds kernel_name_seeds() { return {"_ZN1aL6KernelI1bEEvv.kd", "void a::b<(1>2)>(f(int))"}; }

void shorten_kernel_name(std::string_view input) {
  require(kernel_names::ShortName{input}.text().size() <= kernel_names::kLongestName);
}

Seeds allocation_seeds() {
  return {"\n\x22\n\1p\22\1n\32\32\n\1c\22\25\n\tamd.com/x\22\10GPU-1::2",
          "4200\r\nsEKNKTV3WPV500\n"};
}

void read_allocations(std::string_view input) {
  allocations::ReplicaCounts replicas;
  for (const auto& grants : {allocations::grants_in(input, input, replicas),
                             allocations::read_job_directory(put("jobs/0", input).parent_path())}) {
    for (const allocations::Grant& grant : grants.value_or(allocations::Grants{}).list)
      require(grant.share > 0 && grant.share <= 1);
  }
}

Seeds metric_seeds() {
  Seeds seeds{
      R"(<metrics><set symbol_name="S" chipset="TGLGT2" hw_config_guid="0fc397c0-4833-492c-9ccd-4929d574d5b8">
<counter symbol_name="A" units="ns" data_type="uint64" equation="GPU_TIME 0 READ 1000 UMUL $GpuTimestampFrequency UDIV 2 &lt;&lt; 0x3 UMIN"/>
<counter symbol_name="B" units="percent" data_type="float" availability="$SliceMask 1 AND true &amp;&amp;" equation="A 7 READ $A FDIV 2 FMAX 1 FSUB 4 USUB 1 &gt;&gt;"/>
<register_config type="NOA" availability="$SkuRevisionId 2 UGTE"><register type="NOA" address="0x9888" value="0x1"/></register_config></set></metrics>)"};
  require(oa::load_metric_set(put("input", seeds[0]), "S").has_value());
  return seeds;
}

void load_metrics(std::string_view input) {
  const auto set = oa::load_metric_set(put("input", input), "S");
  if (!set) return;
  const oa::Metrics metrics{*set, oa::make_chip(0x9a49, 1, 19'200'000).value(), {{"SliceMask", 1}}};
  oa::Sums sums;
  sums.words.fill(UINT64_MAX / 3);
  std::ignore = std::tuple{metrics.registers(), metrics.evaluate(sums), metrics.lacks()};
}

/// A stat, a status, a cgroup, a kubelet's link and folder, a copy of saved_tgids and a KFD node's
/// properties, with zeros between.
Seeds proc_seeds() {
  const std::string id(64, 'c');
  Seeds seeds;
  for (const std::string& group :
       {"0::/kubepods.slice/kubepods-pod2fc932ce_fdcc_454b_97bd_aadfdeb4c340.slice/"
        "cri-containerd-" +
            id + ".scope",
        std::string{"4:memory:/slurm/uid_1/job_7/step_0\n1:name=systemd:/user.slice/user-1.slice/"
                    "user@1.service/a\\x2db.service"}}) {
    seeds.push_back(
        fmt::format("5 (a) b) S 1 1 1 0 -1 64 0 0 0 0 0 0 0 0 20 0 2 0 99 "
                    "0{0}\nTgid:\t5\nNSpid:\t5\t1\n{0}{1}\n{0}p_n_c-{2}.log{0}n_p_2fc932ce-fdcc-"
                    "454b-97bd-aadfdeb4c340{0}7 5\n{0}domain 0\nlocation_id 768\n",
                    '\0', group, id));
  }
  return seeds;
}

void read_proc(std::string_view input) {
  for (const char* file : {"stat", "status", "cgroup"})
    put(std::string{"proc/5/"} + file, take_until(input, '\0'));
  const auto entry_in = [&](const std::string& folder) {
    std::string name{take_until(input, '\0').substr(0, 254)};
    std::ranges::replace(name, '/', '_');
    return put(folder + "/x" + name, "");
  };
  const std::array entries{entry_in("var/log/containers"), entry_in("var/log/pods")};
  std::ignore = jobs::read_saved_tgids(put("input", take_until(input, '\0')));
  put("class/kfd/kfd/topology/nodes/1/gpu_id", "5");
  put("class/kfd/kfd/topology/nodes/1/properties", input);

  host::nested_ids(scratch() / "proc/5");
  if (const auto who = host::identify_thread(scratch() / "proc", 5))
    host::PodNames{scratch()}.name(who->workload);
  kfd::read_topology(scratch(), {{"0000:03:00.0", "amdgpu"}});
  for (const auto& entry : entries) test::fs::remove(entry);
}

Seeds settings_seeds() {
  return {test::contents(test::source_dir() / "config/accelstat.yaml"),
          "a: &a {poll: {interval: 1h30m}}\n<<: *a\n",
          "[::1]:80",
          "filter:pod=a",
          "gpu0=/a/b",
          "camera,14",
          "64MiB",
          "3A:00.0"};
}

void read_settings(std::string_view input) {
  std::ignore = config::Configuration::load(schema_of(all_sources()), put("input", input), {});
  if (input.size() > 200) return;
  OptionValues settings;
  for (const OptionRow& setting : schema_of(all_sources()).rows)
    std::ignore = setting.apply(settings, input);
  for (const char* name : {"channels", "backends", "file_size", "memory"})
    ranges::Settings{}.set(name, input);
}

Seeds web_seeds() {
  return {
      "tls_server_config:\n  cert: a\n  key: b\n  client_ca: c\n  client_auth_type: "
      "RequireAndVerifyClientCert\n  client_allowed_sans: [a]\n"
      "  min_version: TLS12\n  cipher_suites: [TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256]\n  "
      "curve_preferences: [X25519]\n"
      "http_server_config: {headers: {X-Frame-Options: deny}}\nrate_limit: {interval: 1m1.5s, "
      "burst: 3}\n"
      "basic_auth_users: {a: $2y$04$" +
          std::string(53, 'a') + "}\n",
      "Basic YTpiYw==", "br, gzip;q=0.5, *"};
}

void read_web(std::string_view input) {
  std::ignore = config::read_web_config(put("input", input));
  http::parse_basic_auth(input);
  http::accepts_gzip(input);
}

Seeds control_seeds() {
  using namespace std::chrono_literals;
  const activity::Device device{"d",   "v",
                                "m",   "x",
                                false, {{"dpa", "running", {{"cycles", "exact"}}}},
                                1,     {{{"1", "e", "", {{"busy", {0.5}}}}}}};
  return {
      control::encode(control::Request{control::Verb::pause, {"03:00.0"}, "dpa", 5s, true}),
      control::encode(control::Reply{{"e"}, {"w"}, {{"d", "dpa", "busy", "why"}}, {"n"}, {device}}),
      R"({"format":1,"stops":[{"device":"d","collector":"c"}],"pauses":[{"id":1,"targets":[{"device":"d","collector":"c"}],"has_holder":false,"until_ms":5}]})"};
}

void read_control(std::string_view input) {
  if (const auto request = control::decode_request(input))
    require(control::decode_request(control::encode(*request)) == *request);
  if (const auto reply = control::decode_reply(input))
    cli::top_lines({"n", reply->activity}, {.shows_threads = true}, 80);
  put("accelstat-recording.json", input);
  std::ignore = cli::RecordingFolder::devices_in(scratch());
  put("holds.json", input);
  control::Suspensions suspensions{scratch()};
  if (suspensions.load())
    std::ignore =
        suspensions.why({"d", "c"}, control::Suspensions::Date{std::chrono::hours{500'000}});
}

void split_keys(std::string_view input) {
  while (!input.empty()) require(!cli::take_key(input).empty());
}

void repair_text(std::string_view input) {
  const std::string valid = valid_utf8(input);
  require(valid_utf8(valid) == valid && nlohmann::json::parse(in_quotes(input)) == valid);
  require(
      std::ranges::none_of(printable(input), [](unsigned char letter) { return letter < 0x20; }));
  require(LabelSet{}.add("a", input).add("b", "\"").value("a") == valid);
}

}  // namespace

std::vector<Target> text_targets() {
  return {{"rocprof", rocprof_seeds, read_rocprof},
          {"allocations", allocation_seeds, read_allocations},
          {"gpu-metrics", gpu_metrics_seeds, read_gpu_metrics},
          {"kernel-names", kernel_name_seeds, shorten_kernel_name},
          {"metric-sets", metric_seeds, load_metrics},
          {"proc", proc_seeds, read_proc},
          {"settings", settings_seeds, read_settings},
          {"web", web_seeds, read_web},
          {"control", control_seeds, read_control},
          {"keys", [] { return Seeds{"q\033[A\033OB\033[5;2~/a\033"}; }, split_keys},
          {"names", [] { return Seeds{"a\"\\\n\xd0\xb6\xe2\x80\xae\xf0\x9f"}; }, repair_text}};
}

}  // namespace accelstat::fuzz
