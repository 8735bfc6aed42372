// Our declarations of CUPTI, the driver API, NVML and NVTX against NVIDIA's headers. To compile is
// to pass.

#include <cuda.h>
#include <cupti.h>
#include <nvml.h>
#include <nvtx3/nvToolsExt.h>

#include <cstddef>
#include <type_traits>

#include "collectors/cuda/nvml_interface.hpp"
#include "probes/cuda/cupti.hpp"
#include "probes/ranges/cuda_driver.hpp"
#include "probes/ranges/nvtx.hpp"

namespace cupti = accelstat::cupti;
namespace nvml = accelstat::nvml;

#define SAME_FIELD(Ours, ours, Theirs, theirs)                      \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) && \
                sizeof(Ours::ours) == sizeof(Theirs::theirs))

template <class Ours, class Theirs>
constexpr bool kPassedAlike =
    sizeof(Ours) == sizeof(Theirs) && std::is_pointer_v<Ours> == std::is_pointer_v<Theirs>;
template <>
constexpr bool kPassedAlike<void, void> = true;

template <class OurResult, class... Ours, class TheirResult, class... Theirs>
constexpr bool called_alike(OurResult (* /*ours*/)(Ours...),
                            TheirResult (* /*theirs*/)(Theirs...)) {
  return kPassedAlike<OurResult, TheirResult> && (kPassedAlike<Ours, Theirs> && ...);
}

constexpr nvml::Api kNvml{};
static_assert(called_alike(kNvml.init, nvmlInit_v2) && called_alike(kNvml.shutdown, nvmlShutdown) &&
              called_alike(kNvml.error_string, nvmlErrorString) &&
              called_alike(kNvml.get_count, nvmlDeviceGetCount_v2) &&
              called_alike(kNvml.get_by_index, nvmlDeviceGetHandleByIndex_v2) &&
              called_alike(kNvml.get_by_address, nvmlDeviceGetHandleByPciBusId_v2) &&
              called_alike(kNvml.get_pci, nvmlDeviceGetPciInfo_v3) &&
              called_alike(kNvml.get_name, nvmlDeviceGetName) &&
              called_alike(kNvml.get_utilization, nvmlDeviceGetProcessUtilization));
static_assert(nvml::kSuccess == NVML_SUCCESS && nvml::kNotSupported == NVML_ERROR_NOT_SUPPORTED &&
              nvml::kNoPermission == NVML_ERROR_NO_PERMISSION &&
              nvml::kNotFound == NVML_ERROR_NOT_FOUND &&
              nvml::kInsufficientSize == NVML_ERROR_INSUFFICIENT_SIZE &&
              nvml::kNoDriver == NVML_ERROR_DRIVER_NOT_LOADED &&
              nvml::kGpuLost == NVML_ERROR_GPU_IS_LOST &&
              nvml::kBlocked == NVML_ERROR_OPERATING_SYSTEM &&
              nvml::kOtherDriver == NVML_ERROR_LIB_RM_VERSION_MISMATCH);
static_assert(sizeof(nvml::Pci) == sizeof(nvmlPciInfo_t));
SAME_FIELD(nvml::Pci, domain, nvmlPciInfo_t, domain);
SAME_FIELD(nvml::Pci, bus, nvmlPciInfo_t, bus);
SAME_FIELD(nvml::Pci, device, nvmlPciInfo_t, device);
static_assert(sizeof(nvml::ProcessSample) == sizeof(nvmlProcessUtilizationSample_t));
SAME_FIELD(nvml::ProcessSample, pid, nvmlProcessUtilizationSample_t, pid);
SAME_FIELD(nvml::ProcessSample, date, nvmlProcessUtilizationSample_t, timeStamp);
SAME_FIELD(nvml::ProcessSample, sm, nvmlProcessUtilizationSample_t, smUtil);
SAME_FIELD(nvml::ProcessSample, encoder, nvmlProcessUtilizationSample_t, encUtil);
SAME_FIELD(nvml::ProcessSample, decoder, nvmlProcessUtilizationSample_t, decUtil);
static_assert(called_alike(kNvml.get_samples, nvmlDeviceGetSamples) &&
              called_alike(kNvml.get_rates, nvmlDeviceGetUtilizationRates) &&
              sizeof(nvml::DeviceSample) == sizeof(nvmlSample_t) &&
              sizeof(nvml::Rates) == sizeof(nvmlUtilization_t) &&
              nvml::kSmSamples == NVML_GPU_UTILIZATION_SAMPLES &&
              nvml::kEncoderSamples == NVML_ENC_UTILIZATION_SAMPLES &&
              nvml::kDecoderSamples == NVML_DEC_UTILIZATION_SAMPLES &&
              nvml::kUnsignedValue == NVML_VALUE_TYPE_UNSIGNED_INT);
SAME_FIELD(nvml::DeviceSample, date, nvmlSample_t, timeStamp);
SAME_FIELD(nvml::DeviceSample, percent, nvmlSample_t, sampleValue.uiVal);
SAME_FIELD(nvml::Rates, sm, nvmlUtilization_t, gpu);
static_assert(called_alike(kNvml.get_uuid, nvmlDeviceGetUUID));
static_assert(called_alike(kNvml.get_minor, nvmlDeviceGetMinorNumber));
static_assert(called_alike(kNvml.get_memory, nvmlDeviceGetMemoryInfo_v2));
static_assert(called_alike(kNvml.list_compute, nvmlDeviceGetComputeRunningProcesses_v3));
static_assert(called_alike(kNvml.list_graphics, nvmlDeviceGetGraphicsRunningProcesses_v3));
static_assert(called_alike(kNvml.list_mps, nvmlDeviceGetMPSComputeRunningProcesses_v3));
static_assert(called_alike(kNvml.get_mig_mode, nvmlDeviceGetMigMode));
static_assert(called_alike(kNvml.get_most_mig_devices, nvmlDeviceGetMaxMigDeviceCount));
static_assert(called_alike(kNvml.get_mig_device, nvmlDeviceGetMigDeviceHandleByIndex));
static_assert(called_alike(kNvml.get_instance_id, nvmlDeviceGetGpuInstanceId));
static_assert(called_alike(kNvml.get_attributes, nvmlDeviceGetAttributes_v2));
static_assert(called_alike(kNvml.get_instance, nvmlDeviceGetGpuInstanceById));
static_assert(called_alike(kNvml.get_instance_info, nvmlGpuInstanceGetInfo));
static_assert(called_alike(kNvml.get_profile, nvmlDeviceGetGpuInstanceProfileInfo));
static_assert(called_alike(kNvml.gpm_query_support, nvmlGpmQueryDeviceSupport));
static_assert(called_alike(kNvml.gpm_allocate, nvmlGpmSampleAlloc));
static_assert(called_alike(kNvml.gpm_free, nvmlGpmSampleFree));
static_assert(called_alike(kNvml.gpm_sample, nvmlGpmSampleGet));
static_assert(called_alike(kNvml.gpm_sample_mig, nvmlGpmMigSampleGet));
static_assert(called_alike(kNvml.gpm_get_metrics, nvmlGpmMetricsGet));
static_assert(nvml::kUuidSize == NVML_DEVICE_UUID_V2_BUFFER_SIZE &&
              nvml::MemoryInfo{}.version == nvmlMemory_v2 &&
              nvml::kNotAvailable == static_cast<unsigned long long>(NVML_VALUE_NOT_AVAILABLE) &&
              nvml::kMigEnabled == NVML_DEVICE_MIG_ENABLE &&
              nvml::kPlainProfiles == NVML_GPU_INSTANCE_PROFILE_1_SLICE_REV1 &&
              nvml::GpmSupport{}.version == NVML_GPM_SUPPORT_VERSION &&
              nvml::GpmRequest{}.version == NVML_GPM_METRICS_GET_VERSION &&
              nvml::kGpmAnyWork == NVML_GPM_METRIC_GRAPHICS_UTIL &&
              nvml::kGpmMultiprocessors == NVML_GPM_METRIC_SM_UTIL &&
              nvml::kGpmTensor == NVML_GPM_METRIC_ANY_TENSOR_UTIL);
static_assert(sizeof(nvml::MemoryInfo) == sizeof(nvmlMemory_v2_t));
SAME_FIELD(nvml::MemoryInfo, total, nvmlMemory_v2_t, total);
SAME_FIELD(nvml::MemoryInfo, reserved, nvmlMemory_v2_t, reserved);
SAME_FIELD(nvml::MemoryInfo, free, nvmlMemory_v2_t, free);
static_assert(sizeof(nvml::ProcessInfo) == sizeof(nvmlProcessInfo_t));
SAME_FIELD(nvml::ProcessInfo, pid, nvmlProcessInfo_t, pid);
SAME_FIELD(nvml::ProcessInfo, bytes, nvmlProcessInfo_t, usedGpuMemory);
SAME_FIELD(nvml::ProcessInfo, instance, nvmlProcessInfo_t, gpuInstanceId);
static_assert(sizeof(nvml::Attributes) == sizeof(nvmlDeviceAttributes_t));
SAME_FIELD(nvml::Attributes, multiprocessors, nvmlDeviceAttributes_t, multiprocessorCount);
SAME_FIELD(nvml::Attributes, instance_slices, nvmlDeviceAttributes_t, gpuInstanceSliceCount);
SAME_FIELD(nvml::Attributes, slices, nvmlDeviceAttributes_t, computeInstanceSliceCount);
static_assert(sizeof(nvml::InstanceInfo) == sizeof(nvmlGpuInstanceInfo_t));
SAME_FIELD(nvml::InstanceInfo, placement.profile, nvmlGpuInstanceInfo_t, profileId);
SAME_FIELD(nvml::InstanceInfo, placement.start, nvmlGpuInstanceInfo_t, placement.start);
static_assert(sizeof(nvml::Profile) == sizeof(nvmlGpuInstanceProfileInfo_t));
SAME_FIELD(nvml::Profile, multiprocessors, nvmlGpuInstanceProfileInfo_t, multiprocessorCount);
static_assert(sizeof(nvml::GpmSupport) == sizeof(nvmlGpmSupport_t));
SAME_FIELD(nvml::GpmSupport, is_supported, nvmlGpmSupport_t, isSupportedDevice);
static_assert(sizeof(nvml::GpmMetric) == sizeof(nvmlGpmMetric_t));
SAME_FIELD(nvml::GpmMetric, id, nvmlGpmMetric_t, metricId);
SAME_FIELD(nvml::GpmMetric, status, nvmlGpmMetric_t, nvmlReturn);
SAME_FIELD(nvml::GpmMetric, percent, nvmlGpmMetric_t, value);
static_assert(sizeof(nvml::GpmRequest) >= sizeof(nvmlGpmMetricsGet_t) &&
              offsetof(nvml::GpmRequest, metrics) == offsetof(nvmlGpmMetricsGet_t, metrics));
SAME_FIELD(nvml::GpmRequest, count, nvmlGpmMetricsGet_t, numMetrics);
SAME_FIELD(nvml::GpmRequest, older, nvmlGpmMetricsGet_t, sample1);
SAME_FIELD(nvml::GpmRequest, newer, nvmlGpmMetricsGet_t, sample2);
static_assert(called_alike(kNvml.get_energy, nvmlDeviceGetTotalEnergyConsumption) &&
              called_alike(kNvml.get_power, nvmlDeviceGetPowerUsage) &&
              called_alike(kNvml.get_temperature, nvmlDeviceGetTemperature) &&
              called_alike(kNvml.get_clock, nvmlDeviceGetClockInfo) &&
              called_alike(kNvml.get_fields, nvmlDeviceGetFieldValues) &&
              called_alike(kNvml.make_event_set, nvmlEventSetCreate) &&
              called_alike(kNvml.register_events, nvmlDeviceRegisterEvents) &&
              called_alike(kNvml.wait_for_event, nvmlEventSetWait_v2) &&
              called_alike(kNvml.free_event_set, nvmlEventSetFree));
static_assert(nvml::kTimeout == NVML_ERROR_TIMEOUT && nvml::kGpuSensor == NVML_TEMPERATURE_GPU &&
              nvml::kSmClock == NVML_CLOCK_SM &&
              nvml::kXidEvents == nvmlEventTypeXidCriticalError &&
              nvml::kUnsignedLongValue == NVML_VALUE_TYPE_UNSIGNED_LONG &&
              nvml::kUnsignedLongLongValue == NVML_VALUE_TYPE_UNSIGNED_LONG_LONG &&
              nvml::kCorrectedErrors == NVML_FI_DEV_ECC_SBE_VOL_TOTAL &&
              nvml::kUncorrectedErrors == NVML_FI_DEV_ECC_DBE_VOL_TOTAL &&
              nvml::kTimeAtPowerLimit == NVML_FI_DEV_PERF_POLICY_POWER &&
              nvml::kTimeAtThermalLimit == NVML_FI_DEV_PERF_POLICY_THERMAL);
static_assert(sizeof(nvml::FieldValue) == sizeof(nvmlFieldValue_t) &&
              sizeof(nvml::Event) == sizeof(nvmlEventData_t));
SAME_FIELD(nvml::FieldValue, id, nvmlFieldValue_t, fieldId);
SAME_FIELD(nvml::FieldValue, type, nvmlFieldValue_t, valueType);
SAME_FIELD(nvml::FieldValue, status, nvmlFieldValue_t, nvmlReturn);
SAME_FIELD(nvml::FieldValue, value, nvmlFieldValue_t, value);
SAME_FIELD(nvml::Event, xid, nvmlEventData_t, eventData);

constexpr cupti::Api kCupti{};
constexpr cupti::Driver kDriver{};
static_assert(called_alike(kCupti.register_callbacks, cuptiActivityRegisterCallbacks) &&
              called_alike(kCupti.set_thread_id_type, cuptiSetThreadIdType) &&
              called_alike(kCupti.set_attribute, cuptiActivitySetAttribute) &&
              called_alike(kCupti.enable, cuptiActivityEnable) &&
              called_alike(kCupti.disable, cuptiActivityDisable) &&
              called_alike(kCupti.flush_all, cuptiActivityFlushAll) &&
              called_alike(kCupti.next_record, cuptiActivityGetNextRecord) &&
              called_alike(kCupti.dropped_records, cuptiActivityGetNumDroppedRecords) &&
              called_alike(kCupti.get_timestamp, cuptiGetTimestamp) &&
              called_alike(kCupti.enable_driver_call, cuptiActivityEnableDriverApi) &&
              called_alike(kCupti.enable_runtime_call, cuptiActivityEnableRuntimeApi) &&
              called_alike(std::add_pointer_t<cupti::OnRequest>{},
                           CUpti_BuffersCallbackRequestFunc{}) &&
              called_alike(std::add_pointer_t<cupti::OnComplete>{},
                           CUpti_BuffersCallbackCompleteFunc{}) &&
              called_alike(kDriver.get_version, cuDriverGetVersion) &&
              called_alike(kDriver.get_device, cuDeviceGet) &&
              called_alike(kDriver.get_pci_address, cuDeviceGetPCIBusId));
static_assert(cupti::kSuccess == CUPTI_SUCCESS &&
              cupti::kMultipleSubscribers == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED &&
              cupti::kDriverCall == CUPTI_ACTIVITY_KIND_DRIVER &&
              cupti::kRuntimeCall == CUPTI_ACTIVITY_KIND_RUNTIME &&
              cupti::kConcurrentKernel == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL &&
              cupti::kInternalLaunch == CUPTI_ACTIVITY_KIND_INTERNAL_LAUNCH_API &&
              cupti::kSystemThreadIds == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM &&
              cupti::kForcedFlush == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED &&
              cupti::kDeviceBufferPoolLimit == CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT &&
              cupti::kDriverGetVersion == CUPTI_DRIVER_TRACE_CBID_cuDriverGetVersion);

#define DRIVER(name) CUPTI_DRIVER_TRACE_CBID_cu##name
#define RUNTIME(name) CUPTI_RUNTIME_TRACE_CBID_cuda##name
static_assert(cupti::kDriverLaunches ==
              decltype(cupti::kDriverLaunches){
                  DRIVER(Launch), DRIVER(LaunchGrid), DRIVER(LaunchGridAsync), DRIVER(LaunchKernel),
                  DRIVER(LaunchKernel_ptsz), DRIVER(LaunchCooperativeKernel),
                  DRIVER(LaunchCooperativeKernel_ptsz), DRIVER(LaunchCooperativeKernelMultiDevice),
                  DRIVER(GraphLaunch), DRIVER(GraphLaunch_ptsz), DRIVER(LaunchKernelEx),
                  DRIVER(LaunchKernelEx_ptsz)});
static_assert(cupti::kRuntimeLaunches ==
              decltype(cupti::kRuntimeLaunches){
                  RUNTIME(Launch_v3020), RUNTIME(LaunchKernel_v7000), RUNTIME(Launch_ptsz_v7000),
                  RUNTIME(LaunchKernel_ptsz_v7000), RUNTIME(LaunchCooperativeKernel_v9000),
                  RUNTIME(LaunchCooperativeKernel_ptsz_v9000),
                  RUNTIME(LaunchCooperativeKernelMultiDevice_v9000), RUNTIME(GraphLaunch_v10000),
                  RUNTIME(GraphLaunch_ptsz_v10000), RUNTIME(LaunchKernelExC_v11060),
                  RUNTIME(LaunchKernelExC_ptsz_v11060),
                  CUPTI_RUNTIME_TRACE_CBID___cudaLaunchKernel_v13000,
                  CUPTI_RUNTIME_TRACE_CBID___cudaLaunchKernel_ptsz_v13000});

SAME_FIELD(cupti::Call, kind, CUpti_ActivityAPI, kind);
SAME_FIELD(cupti::Call, function, CUpti_ActivityAPI, cbid);
SAME_FIELD(cupti::Call, thread, CUpti_ActivityAPI, threadId);
SAME_FIELD(cupti::Call, correlation, CUpti_ActivityAPI, correlationId);

template <class Theirs>
struct SameKernel {
  SAME_FIELD(cupti::Kernel, start_ns, Theirs, start);
  SAME_FIELD(cupti::Kernel, end_ns, Theirs, end);
  SAME_FIELD(cupti::Kernel, device, Theirs, deviceId);
  SAME_FIELD(cupti::Kernel, correlation, Theirs, correlationId);
  SAME_FIELD(cupti::Kernel, name, Theirs, name);
};
template struct SameKernel<CUpti_ActivityKernel8>;
template struct SameKernel<CUpti_ActivityKernel9>;
template struct SameKernel<CUpti_ActivityKernel10>;

using accelstat::ranges::CudaDriver;
constexpr CudaDriver kEvents{};
static_assert(called_alike(kEvents.create_event, cuEventCreate) &&
              called_alike(kEvents.record_event, cuEventRecord) &&
              called_alike(kEvents.query_event, cuEventQuery) &&
              called_alike(kEvents.time_between, cuEventElapsedTime) &&
              called_alike(kEvents.destroy_event, cuEventDestroy_v2) &&
              called_alike(kEvents.is_capturing, cuStreamIsCapturing) &&
              called_alike(kEvents.exchange_capture_mode, cuThreadExchangeStreamCaptureMode) &&
              called_alike(kEvents.get_context, cuCtxGetCurrent) &&
              called_alike(kEvents.push_context, cuCtxPushCurrent_v2) &&
              called_alike(kEvents.pop_context, cuCtxPopCurrent_v2) &&
              called_alike(kEvents.get_device, cuCtxGetDevice) &&
              called_alike(kEvents.get_memory, cuMemGetInfo_v2));
static_assert(CudaDriver::kNotReady == CUDA_ERROR_NOT_READY &&
              CudaDriver::kRelaxedCapture == CU_STREAM_CAPTURE_MODE_RELAXED &&
              CU_STREAM_CAPTURE_STATUS_NONE == 0 && CU_EVENT_DEFAULT == 0);

namespace nvtx = accelstat::nvtx;
static_assert(sizeof(nvtx::Callbacks) == sizeof(NvtxExportTableCallbacks) &&
              sizeof(nvtx::VersionInfo) == sizeof(NvtxExportTableVersionInfo));
SAME_FIELD(nvtx::Callbacks, get_table, NvtxExportTableCallbacks, GetModuleFunctionTable);
SAME_FIELD(nvtx::VersionInfo, version, NvtxExportTableVersionInfo, version);
SAME_FIELD(nvtx::VersionInfo, set_tools_version, NvtxExportTableVersionInfo,
           SetInjectionNvtxVersion);
static_assert(nvtx::kCallbacks == NVTX_ETID_CALLBACKS &&
              nvtx::kVersionInfo == NVTX_ETID_VERSIONINFO && nvtx::kCore == NVTX_CB_MODULE_CORE &&
              nvtx::kMark == NVTX_CBID_CORE_MarkA &&
              nvtx::kRangeStart == NVTX_CBID_CORE_RangeStartA &&
              nvtx::kRangeEnd == NVTX_CBID_CORE_RangeEnd &&
              nvtx::kRangePush == NVTX_CBID_CORE_RangePushA &&
              nvtx::kRangePop == NVTX_CBID_CORE_RangePop);
static_assert(nvtx::kModuleSizes ==
              decltype(nvtx::kModuleSizes){0, NVTX_CBID_CORE_SIZE, NVTX_CBID_CUDA_SIZE,
                                           NVTX_CBID_OPENCL_SIZE, NVTX_CBID_CUDART_SIZE,
                                           NVTX_CBID_CORE2_SIZE, NVTX_CBID_SYNC_SIZE});
