# Build from the repository's root: docker build -f docker/Dockerfile .
FROM python:3.11-slim-bookworm AS build
# "[deep]" adds PyTorch, which only the training of convolutional layers needs. It is several gigabytes.
ARG EXTRAS=""
COPY . /src
RUN python -m venv /opt/statorwatch \
    && /opt/statorwatch/bin/pip install --no-cache-dir --constraint /src/constraints.txt "/src${EXTRAS}"

FROM python:3.11-slim-bookworm
COPY --from=build /opt/statorwatch /opt/statorwatch
# A new volume takes its owner from the folder that it covers.
RUN useradd --uid 10001 --home-dir /data --no-create-home statorwatch \
    && install --directory --owner statorwatch --group statorwatch --mode 700 /data /backups /feeds
ENV PATH=/opt/statorwatch/bin:$PATH PYTHONUNBUFFERED=1 STATORWATCH_HOME=/data
USER 10001
WORKDIR /data
EXPOSE 8000
CMD ["statorwatch", "serve", "--host", "0.0.0.0"]
