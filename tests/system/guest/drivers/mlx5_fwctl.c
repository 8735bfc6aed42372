// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
//
// Stands in for a driver that the guest's kernel is too old to have. As with the real one, the
// group "fwctl" and the node /dev/fwctl/fwctl0 exist only once it is loaded. The node only opens.

#include <linux/device.h>
#include <linux/fs.h>
#include <linux/module.h>

static const struct file_operations node_ops = {.owner = THIS_MODULE};

// It is never unloaded.
static int __init start(void) {
  const int major = register_chrdev(0, "fwctl", &node_ops);
  struct class* class = class_create(THIS_MODULE, "fwctl");
  if (major < 0) return major;
  if (IS_ERR(class)) return PTR_ERR(class);
  return PTR_ERR_OR_ZERO(device_create(class, NULL, MKDEV(major, 0), NULL, "fwctl/fwctl0"));
}

module_init(start);
MODULE_DESCRIPTION("A node of fwctl with no hardware, for accelstat's tests");
MODULE_LICENSE("GPL");
