# The real parts that the cluster tests run against. Prometheus and promtool come from Debian.
name: dreamweir-cluster-tests
channels:
  - conda-forge
  - nodefaults
dependencies:
  - kubernetes-server=1.34.3
  - kubernetes-helm=4.2.0
  - etcd=3.4.16
  - docker-compose
  - minio-server
