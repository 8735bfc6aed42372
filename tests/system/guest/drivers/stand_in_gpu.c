// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
//
// Two GPUs for the guest, whose drivers go by the names "amdgpu" and "i915". Only the hardware is
// missing: sysfs, the nodes, fdinfo and the scheduler's tracepoints are the kernel's own. Each
// write to the first is one job, which fdinfo shows as 10 ms. The second only exists.

#include <drm/drm_drv.h>
#include <drm/drm_file.h>
#include <drm/gpu_scheduler.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/seq_file.h>
#include <linux/version.h>

// It builds for Debian 12's kernel, and for the newest of Debian's backports.
#define IS_CURRENT (LINUX_VERSION_CODE >= KERNEL_VERSION(6, 17, 0))

struct client {
  int id;
  u64 busy_ns;
  struct drm_sched_entity entity;
};

static struct drm_gpu_scheduler ring;
static atomic_t clients;

static struct dma_fence* run_job(struct drm_sched_job* job) { return dma_fence_get_stub(); }

static void free_job(struct drm_sched_job* job) {
  drm_sched_job_cleanup(job);
  kfree(job);
}

static const struct drm_sched_backend_ops ring_ops = {.run_job = run_job, .free_job = free_job};

static struct client* client_of(struct file* file) {
  return ((struct drm_file*)file->private_data)->driver_priv;
}

static ssize_t submit(struct file* file, const char __user* bytes, size_t size, loff_t* offset) {
  struct client* client = client_of(file);
  struct drm_sched_job* job = kzalloc(sizeof *job, GFP_KERNEL | __GFP_NOFAIL);
#if IS_CURRENT
  const int error = drm_sched_job_init(job, &client->entity, 1, NULL, client->id);
#else
  const int error = drm_sched_job_init(job, &client->entity, NULL);
#endif
  if (error) {
    kfree(job);
    return error;
  }
  drm_sched_job_arm(job);
  drm_sched_entity_push_job(job);
  client->busy_ns += 10 * NSEC_PER_MSEC;
  return size;
}

static void show_fdinfo(struct seq_file* text, struct file* file) {
  seq_printf(text, "drm-driver:\tamdgpu\ndrm-client-id:\t%d\ndrm-engine-gfx:\t%llu ns\n",
             client_of(file)->id, client_of(file)->busy_ns);
}

static int open_client(struct drm_device* gpu, struct drm_file* file) {
  struct drm_gpu_scheduler* rings[] = {&ring};
  struct client* client = kzalloc(sizeof *client, GFP_KERNEL | __GFP_NOFAIL);
  client->id = atomic_inc_return(&clients);
  file->driver_priv = client;
  return drm_sched_entity_init(&client->entity, DRM_SCHED_PRIORITY_NORMAL, rings, 1, NULL);
}

static void close_client(struct drm_device* gpu, struct drm_file* file) {
  struct client* client = file->driver_priv;
  drm_sched_entity_destroy(&client->entity);
  kfree(client);
}

static const struct file_operations node_ops = {.owner = THIS_MODULE,
#if IS_CURRENT
                                                .fop_flags = FOP_UNSIGNED_OFFSET,
#endif
                                                .open = drm_open,
                                                .release = drm_release,
                                                .write = submit,
                                                .show_fdinfo = show_fdinfo};

static const struct drm_driver drm_side = {.driver_features = DRIVER_RENDER,
                                           .open = open_client,
                                           .postclose = close_client,
                                           .fops = &node_ops,
                                           .name = "stand_in_gpu",
#if !IS_CURRENT
                                           .date = "",
#endif
                                           .desc = ""};

static int probe(struct platform_device* device) {
  struct drm_device* gpu = drm_dev_alloc(&drm_side, &device->dev);
  return IS_ERR(gpu) ? PTR_ERR(gpu) : drm_dev_register(gpu, 0);
}

static struct platform_driver drivers[] = {{.probe = probe, .driver.name = "amdgpu"},
                                           {.probe = probe, .driver.name = "i915"}};

// It is never unloaded.
static int __init start(void) {
  struct drm_sched_init_args arguments = {
      .ops = &ring_ops, .credit_limit = 1, .timeout = MAX_SCHEDULE_TIMEOUT, .name = "gfx_0.0.0"};
  for (int i = 0; i < ARRAY_SIZE(drivers); ++i) {
    const int error = platform_driver_register(&drivers[i]);
    if (error) return error;
    struct platform_device* device =
        platform_device_register_simple(drivers[i].driver.name, 0, NULL, 0);
    if (IS_ERR(device)) return PTR_ERR(device);
#if IS_CURRENT
    if (i == 0) arguments.dev = &device->dev;
    arguments.num_rqs = DRM_SCHED_PRIORITY_COUNT;
#endif
  }
  return drm_sched_init(&ring, &arguments);
}

module_init(start);
MODULE_DESCRIPTION("GPUs with no hardware, for accelstat's tests");
MODULE_LICENSE("GPL");
