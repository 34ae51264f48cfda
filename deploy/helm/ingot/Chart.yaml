apiVersion: v2
name: ingot
description: Ingot's compile service, with a cache, tokens and monitoring
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
