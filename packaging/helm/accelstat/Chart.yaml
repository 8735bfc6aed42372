apiVersion: v2
name: accelstat
description: Tells Prometheus which process and thread used each accelerator
type: application
version: 0.1.0
appVersion: 0.1.0
