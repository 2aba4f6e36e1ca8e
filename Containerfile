# podman build -t feedweir .    (or: docker build -f Containerfile -t feedweir .)
FROM docker.io/library/golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY poller poller
COPY proxy proxy
COPY store store
COPY web web
COPY websub websub
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X feedweir/cmd/internal/cli.release=$VERSION" -o /feedweir ./cmd/feedweir \
    && mkdir /data

# This base has CA certificates, a user that is not root, and a /tmp for large bodies.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /feedweir /usr/bin/feedweir
COPY --from=build --chown=65532:65532 /data /data
ENV FEEDWEIR_LISTEN=:8080 FEEDWEIR_DATA=/data
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["/usr/bin/feedweir"]
