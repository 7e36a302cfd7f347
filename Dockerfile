FROM python:3.11-slim-bookworm AS build
ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/src/constraints.txt
WORKDIR /src
RUN python -m venv /opt/coursecast
COPY constraints.txt .
RUN /opt/coursecast/bin/pip install --no-deps --index-url https://download.pytorch.org/whl/cpu torch
COPY pyproject.toml README.md ./
COPY app app
COPY models models
COPY migrations migrations
RUN /opt/coursecast/bin/pip install .

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --create-home coursecast && install -d -o coursecast /artifacts /work
COPY --from=build /opt/coursecast /opt/coursecast
ENV PATH=/opt/coursecast/bin:$PATH COURSECAST_ARTIFACT_DIR=/artifacts PYTHONUNBUFFERED=1
USER coursecast
WORKDIR /work
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz', timeout=3)"]
ENTRYPOINT ["coursecast"]
CMD ["serve", "--host", "0.0.0.0"]
