# Targets: `cpu` (the default) and `cuda` run anything. `api` has no torch, and needs a broker.
ARG BASE=docker.io/library/python:3.11-slim-bookworm

FROM ${BASE} AS wheel
WORKDIR /source
COPY pyproject.toml README.md constraints.txt ./
COPY models models
COPY migrations migrations
COPY app app
RUN python3 -m venv /tmp/tools \
    && /tmp/tools/bin/pip wheel --no-deps --wheel-dir /wheel . \
    && cp constraints.txt /wheel

FROM ${BASE} AS api
RUN useradd --uid 10001 --no-create-home --home-dir /cache resight \
    && install -d -o resight -g resight -m 700 /data /cache \
    && python3 -m venv /opt/resight
ENV PATH=/opt/resight/bin:$PATH \
    PIP_NO_CACHE_DIR=1 \
    NUMBA_CACHE_DIR=/cache/numba \
    RESIGHT_CACHE_DIR=/cache \
    RESIGHT_DATA_DIR=/data \
    RESIGHT_HOST=0.0.0.0
RUN --mount=type=bind,from=wheel,source=/wheel,target=/wheel \
    pip install -c /wheel/constraints.txt "$(echo /wheel/*.whl)[api,cluster]"
USER 10001
WORKDIR /data
VOLUME ["/data", "/cache"]
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=180s \
    CMD ["python", "-c", "import http.client as h, sys; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["resight"]
CMD ["serve"]

# PyPI's torch brings its own CUDA libraries. The host supplies only the driver.
FROM api AS cuda
USER root
RUN --mount=type=bind,from=wheel,source=/wheel,target=/wheel \
    pip install -c /wheel/constraints.txt "$(echo /wheel/*.whl)[worker]"
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001

FROM api AS cpu
ARG TORCH_SOURCE="--index-url https://download.pytorch.org/whl/cpu"
USER root
RUN --mount=type=bind,from=wheel,source=/wheel,target=/wheel \
    pip install --no-deps -c /wheel/constraints.txt ${TORCH_SOURCE} torch \
    && pip install -c /wheel/constraints.txt "$(echo /wheel/*.whl)[worker]"
USER 10001
