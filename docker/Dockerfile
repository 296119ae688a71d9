# From the project's root:
#   docker build -f docker/Dockerfile --target proxy -t levee-proxy .
#   docker build -f docker/Dockerfile --target sandbox -t levee-sandbox .
# Debian 12 brings PostgreSQL's grammar 15, and Debian 13 grammar 17.
ARG BASE=debian:12-slim

FROM ${BASE} AS build
COPY . /source
RUN /source/dev package && mv /source/build/levee_*.deb /levee.deb

FROM ${BASE} AS installed
COPY --from=build /levee.deb /tmp/
# A fixed uid, because volumes and Kubernetes go by number.
RUN useradd --uid 10001 --user-group --home-dir /nonexistent --shell /usr/sbin/nologin levee \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends /tmp/levee.deb \
 && rm -rf /tmp/levee.deb /var/lib/apt/lists/*

# What an agent needs: psql, isql, the ODBC driver and `levee mcp`. Build the agent on top of it.
FROM installed AS sandbox
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        postgresql-client unixodbc \
 && rm -rf /var/lib/apt/lists/* /etc/levee \
 && levee odbc-setup --system --driver-only \
 && useradd --uid 10002 --user-group --create-home agent
ENV LEVEE_HOST=127.0.0.1 LEVEE_PORT=5544 PGHOST=127.0.0.1 PGPORT=5544 LANG=C.UTF-8
USER 10002:10002
WORKDIR /home/agent
CMD ["bash"]

# The gateway. It writes only under /state, so the root can be read-only.
FROM installed AS proxy
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates libsqliteodbc odbc-mariadb odbc-postgresql postgresql-client \
 && rm -rf /var/lib/apt/lists/* \
 && install -d -o levee -g levee -m 0700 /state
# Makes /state/levee the default state folder: beneath the volume, whose own mode and owner are the
# platform's, and found by `levee approvals` and the rest without --state.
ENV XDG_STATE_HOME=/state LANG=C.UTF-8
USER 10001:10001
VOLUME /state
EXPOSE 5544
HEALTHCHECK --interval=10s --timeout=5s CMD ["levee", "status"]
ENTRYPOINT ["levee"]
CMD ["serve"]
