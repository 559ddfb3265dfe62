FROM rust:1-trixie AS build
WORKDIR /src
COPY . .
RUN cargo build --locked --release --bin countersign

FROM debian:trixie-slim
# PostgreSQL is for the private database, and git for git connections. The package's own cluster is not wanted.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git postgresql-common \
    && echo 'create_main_cluster = false' >> /etc/postgresql-common/createcluster.conf \
    && apt-get install --yes --no-install-recommends postgresql tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 10001 --home-dir /var/lib/countersign countersign \
    && install --directory --owner countersign --mode 0700 /var/lib/countersign
COPY --from=build /src/target/release/countersign /usr/local/bin/
USER countersign
ENV COUNTERSIGN_DATA_DIR=/var/lib/countersign COUNTERSIGN_LISTEN=0.0.0.0:3000
VOLUME /var/lib/countersign
EXPOSE 3000
# PostgreSQL detaches, so something has to reap it.
ENTRYPOINT ["tini", "--", "countersign"]
CMD ["serve"]
