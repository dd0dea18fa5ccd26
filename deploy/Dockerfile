# From the repository's root: docker build -f deploy/Dockerfile -t loregate .
FROM docker.io/library/rust:1.100-slim-trixie AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked --bin loregate \
    && install -s target/release/loregate /loregate

FROM docker.io/library/debian:trixie-slim
# Without a font, combat pictures have no text. Debian drops old versions, so none is pinned.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates fonts-dejavu-core \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/loregate loregate \
    && install -d -o 10001 -g 10001 -m 700 /var/lib/loregate
COPY --from=build /loregate /usr/local/bin/loregate
# Numeric, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENV LOREGATE_HOME=/var/lib/loregate LOREGATE_LISTEN=0.0.0.0:8767
WORKDIR /var/lib/loregate
VOLUME /var/lib/loregate
EXPOSE 8767
ENTRYPOINT ["loregate"]
CMD ["serve"]
