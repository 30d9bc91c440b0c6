# Build from the repository's root: docker build -f docker/Dockerfile -t descentd .
ARG BASE=docker.io/library/debian:12-slim

FROM ${BASE} AS build
RUN apt-get -qq update && apt-get -qq install --no-install-recommends make >/dev/null
WORKDIR /src
COPY . .
RUN make packages && make -s -j"$(nproc)" && strip build/descentd

FROM ${BASE}
RUN apt-get -qq update \
    && apt-get -qq install --no-install-recommends curl libgnutls30 libjansson4 libmicrohttpd12 \
        libminizip1 libprotobuf-c1 libsqlite3-0 libstdc++6 libutf8proc2 libuv1 libzstd1 \
        zlib1g libcurl3-gnutls libnats3.4 ca-certificates >/dev/null \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
    && useradd --uid 10001 --user-group --home-dir /data --shell /usr/sbin/nologin descentd \
    && install -d -m 700 -o descentd -g descentd /data
COPY --from=build /src/build/descentd /usr/local/bin/descentd

USER 10001:10001
# Beyond loopback the daemon always asks for a token: `descentd token` prints it.
ENV DESCENTD_LISTEN=0.0.0.0:8080 DESCENTD_DATA_DIR=/data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=15s --timeout=5s \
    CMD curl -fsSk --noproxy '*' "http${DESCENTD_TLS_CERT:+s}://127.0.0.1:${DESCENTD_LISTEN##*:}/healthz"
STOPSIGNAL SIGTERM
ENTRYPOINT ["descentd"]
