# Any image with Go, make and Debian's CA bundle will do.
ARG BUILDER_IMAGE=docker.io/library/golang:1.26

FROM ${BUILDER_IMAGE} AS builder
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=unknown
ARG REVISION=unknown
RUN make build VERSION="${VERSION}" REVISION="${REVISION}" && mkdir -p /volume/data

FROM scratch
COPY --from=builder /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=builder --chown=65532:65532 /volume/ /
COPY --from=builder /src/alertgate /bin/alertgate

# Set here and not in CMD, which any argument to `docker run` would replace.
ENV ALERTGATE_WEB_LISTEN_ADDRESS=:9797 \
    ALERTGATE_STORAGE_PATH=/data
USER 65532:65532
VOLUME /data
EXPOSE 9797
ENTRYPOINT ["/bin/alertgate"]
