apiVersion: v2
name: dreamweir
description: A coordinator that runs reinforcement-learning experiments as pods
version: 0.1.0
appVersion: 0.1.0
# Workers learn their index from the label apps.kubernetes.io/pod-index.
kubeVersion: ">=1.28.0-0"
