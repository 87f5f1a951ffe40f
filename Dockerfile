# Any image with Go in /usr/local/go, make and Debian's CA bundle will do.
ARG BUILDER_IMAGE=golang:1.26

FROM ${BUILDER_IMAGE} AS builder
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=unknown
ARG REVISION=unknown
RUN make build VERSION="${VERSION}" REVISION="${REVISION}" BRANCH=HEAD && mkdir -p /volume/data

FROM scratch
COPY --from=builder /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
# For the tz function in templates.
COPY --from=builder /usr/local/go/lib/time/zoneinfo.zip /usr/share/
COPY --from=builder --chown=65532:65532 /volume/ /
COPY --from=builder /src/alertgate /bin/alertgate

ARG VERSION=unknown
ARG REVISION=unknown
LABEL org.opencontainers.image.title=alertgate \
      org.opencontainers.image.version="${VERSION}" \
      org.opencontainers.image.revision="${REVISION}"

# Set here and not in CMD, which any argument to `docker run` would replace.
ENV ALERTGATE_WEB_LISTEN_ADDRESS=:9797 \
    ALERTGATE_STORAGE_PATH=/data \
    ZONEINFO=/usr/share/zoneinfo.zip
USER 65532:65532
VOLUME /data
EXPOSE 9797
ENTRYPOINT ["/bin/alertgate"]
