# Build from the repository's root: docker build -f docker/Dockerfile -t memsteward .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY client client
COPY policies policies
COPY sql sql
COPY syncd syncd
RUN python -m venv /opt/memsteward \
    && /opt/memsteward/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --home-dir /data --shell /usr/sbin/nologin memsteward \
    && install --directory --owner memsteward --group memsteward --mode 700 /data
COPY --from=build /opt/memsteward /opt/memsteward
# The store, and the downloaded model under /data/.cache, live in one volume.
ENV PATH=/opt/memsteward/bin:$PATH \
    HOME=/data \
    MEMSTEWARD_HOME=/data/home \
    MEMSTEWARD_HIDE_LINK=1 \
    PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8787
HEALTHCHECK --start-period=2m CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8787/healthz', timeout=20)"]
ENTRYPOINT ["memsteward"]
CMD ["up", "--host", "0.0.0.0", "--port", "8787"]
