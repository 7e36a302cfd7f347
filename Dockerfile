# Any Debian-like image with Python 3.15, its venv module, and glibc 2.39 or later.
ARG BASE_IMAGE=python:3.15-slim-trixie

FROM $BASE_IMAGE AS build
ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/src/constraints.txt
WORKDIR /src
RUN python3 -m venv /opt/coursecast
COPY constraints.txt .
# The options by which pip finds torch's CPU build.
ARG TORCH_SOURCE="--index-url https://download.pytorch.org/whl/cpu"
RUN /opt/coursecast/bin/pip install --no-deps $TORCH_SOURCE torch
COPY pyproject.toml README.md ./
COPY app app
COPY models models
COPY migrations migrations
# The driver of the database that `import --query` reads, such as oracledb.
ARG SOURCE_DRIVER=
RUN /opt/coursecast/bin/pip install . $SOURCE_DRIVER
# Headers, test suites, Arrow's network code and the installer never run.
RUN cd /opt/coursecast/lib/python3*/site-packages \
    && rm -rf torch/include torch/test torch/share torch/lib/*test*.so pyarrow/include pyarrow/src pyarrow/*flight* \
        pip pip-* /opt/coursecast/bin/pip* \
    && find torch/bin -type f ! -name torch_shm_manager -delete \
    && find . -type d -name tests -prune -exec rm -rf {} +

FROM $BASE_IMAGE
RUN useradd --uid 10001 --create-home coursecast && install -d -o coursecast /artifacts /work
COPY --from=build /opt/coursecast /opt/coursecast
COPY deploy/nightly-sync /usr/local/bin/
ENV PATH=/opt/coursecast/bin:$PATH COURSECAST_ARTIFACT_DIR=/artifacts PYTHONUNBUFFERED=1
USER coursecast
WORKDIR /work
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz', timeout=3)"]
ENTRYPOINT ["coursecast"]
CMD ["serve", "--host", "0.0.0.0"]
