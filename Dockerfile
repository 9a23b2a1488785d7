FROM golang:1.26.8-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod \
    --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /out/hankloom ./cmd/hankloom \
    && bash .ci/notices >/out/THIRD-PARTY-NOTICES

# Claude Code is one native program, so Node is needed only to fetch it.
FROM node:22-bookworm-slim AS claude
ARG CLAUDE_CODE_VERSION=2.1.358
WORKDIR /fetch
RUN npm install --prefix . --ignore-scripts --no-audit --no-fund "@anthropic-ai/claude-code@${CLAUDE_CODE_VERSION}" \
    && install -D "node_modules/@anthropic-ai/claude-code-linux-$(node -p process.arch)/claude" /out/claude

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bash ca-certificates curl git procps tini \
    && rm -rf /var/lib/apt/lists/*

# A new named volume takes its owner from the folder that it is mounted on.
RUN useradd --create-home --uid 10001 --user-group --shell /bin/bash hankloom \
    && install -d -o hankloom -g hankloom -m 0700 /var/lib/hankloom \
    && install -d -o hankloom -g hankloom /store

# Go is for the example hank, whose agents write Go. Add your own hanks' tools beside it.
COPY --from=build /usr/local/go /usr/local/go
# Links, because an agent's login shell resets PATH.
RUN ln -s /usr/local/go/bin/go /usr/local/go/bin/gofmt /usr/local/bin/

COPY --from=claude /out/claude /usr/local/bin/claude
COPY --from=build /out/hankloom /usr/local/bin/hankloom
COPY --from=build /src/LICENSE /src/NOTICE /out/THIRD-PARTY-NOTICES /usr/share/doc/hankloom/

ENV HOME=/home/hankloom \
    HANKLOOM_HOME=/var/lib/hankloom \
    LANG=C.UTF-8
USER 10001:10001
WORKDIR /home/hankloom

# Agents leave orphans, which pid 1 has to reap.
ENTRYPOINT ["tini", "--", "hankloom"]
