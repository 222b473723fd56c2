# From the repository's root:
#   docker build -f deploy/Dockerfile --target cpu -t dreamweir .
#   docker build -f deploy/Dockerfile --target cuda -t dreamweir:cuda .
# BASE is any Debian or Ubuntu with Python 3.10 or later. The CUDA image brings its own libraries,
# and needs only the host's driver.
ARG BASE=debian:12-slim

FROM ${BASE} AS python
ARG EXTRAS=classic
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates openssl python3-venv \
 && rm -rf /var/lib/apt/lists/*
COPY proto /source/proto
COPY tools/python /source/tools/python
RUN python3 -m venv /opt/venv \
 && /opt/venv/bin/pip install --no-cache-dir "/source/tools/python[results,${EXTRAS}]" \
 && rm -r /source

FROM ${BASE} AS source
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl make
COPY . /source
WORKDIR /source

FROM source AS build-cpu
RUN make install PREFIX=/opt/dreamweir

FROM source AS build-cuda
RUN make install PREFIX=/opt/dreamweir CUDA=1

FROM python AS runtime
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp dreamweir \
 && install -d -o dreamweir -g dreamweir /var/lib/dreamweir /var/lib/grafana-password
ENV PATH=/opt/dreamweir/bin:/opt/venv/bin:/usr/local/bin:/usr/bin:/bin
USER 10001:10001
WORKDIR /var/lib/dreamweir
ENTRYPOINT ["dreamweir"]
CMD ["--help"]

FROM runtime AS cuda
# Simulators draw with the driver's EGL, or with OSMesa. GKE mounts the driver in /usr/local/nvidia.
USER root
RUN apt-get update \
 && apt-get install --yes --no-install-recommends libegl1 libosmesa6 \
 && rm -rf /var/lib/apt/lists/*
USER 10001:10001
ENV NVIDIA_DRIVER_CAPABILITIES=compute,graphics,utility LD_LIBRARY_PATH=/usr/local/nvidia/lib64
COPY --from=build-cuda /opt/dreamweir /opt/dreamweir

FROM runtime AS cpu
COPY --from=build-cpu /opt/dreamweir /opt/dreamweir
