apiVersion: v2
name: accelstat
description: Tells Prometheus which process and thread used each accelerator
type: application
version: 0.2.0
appVersion: 0.2.0
