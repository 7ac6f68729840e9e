apiVersion: v2
name: evenkeel
description: Restarts pods, pulls images and runs Jobs only when there is a reason to
type: application
version: 0.2.0
appVersion: 0.2.0
# With -0, versions such as 1.29.4-eks-1 count too.
kubeVersion: '>=1.29.0-0'
keywords:
  - admission-webhook
  - configmap
  - secret
  - rollout
  - helm
