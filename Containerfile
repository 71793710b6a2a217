# Perspective for macOS, Windows and clusters: see docs/hosts.md.
FROM --platform=linux/amd64 debian:12

COPY . /opt/perspective
RUN /opt/perspective/perspective install build && rm -rf /var/lib/apt/lists/*
RUN python3 -m venv /opt/env \
    && /opt/env/bin/pip install --no-cache-dir --require-hashes -r /opt/perspective/requirements.lock \
    && /opt/env/bin/pip install --no-cache-dir --no-deps --no-build-isolation /opt/perspective

# Any user may fill the cache, since a cluster runs the image as its caller.
RUN mkdir -m 1777 /cache /work
ENV PATH=/opt/env/bin:$PATH PERSPECTIVE_CACHE=/cache
VOLUME /cache
WORKDIR /work
ENTRYPOINT ["perspective"]
CMD ["--help"]
