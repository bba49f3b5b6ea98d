# `make image` builds the same contents with no daemon and no base image.
ARG GO_IMAGE=golang:1.27

FROM --platform=$BUILDPLATFORM $GO_IMAGE AS build
ARG GOPROXY
# Lets an older image fetch the Go release that go.mod asks for.
ENV GOTOOLCHAIN=auto
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ENV CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH GOFLAGS="-buildvcs=false -trimpath -tags=grpcnotrace"
# Inlining only the standard library keeps the agent small in each node's memory, and its polls cheap.
RUN go build -ldflags='-s -w' -gcflags=all=-l -gcflags=std= -o /out/ ./cmd/agent && \
    go build -ldflags='-s -w' -o /out/ ./cmd/keeper ./cmd/ecs

FROM scratch
COPY --from=build /out/ /
# For the keeper's posts to chat services, and calls to Alibaba's ECS API.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
ENTRYPOINT ["/agent"]
