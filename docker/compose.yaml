# An agent that can reach Levee and nothing else, and an example database behind Levee.
#   install -d -m 0700 secrets && (umask 022; openssl rand -hex 16 > secrets/shop_password)
#   docker compose run --rm agent psql shop -c 'SELECT * FROM products'
#   docker compose exec proxy levee approvals --watch
name: levee

services:
  agent:
    build: {context: .., dockerfile: docker/Dockerfile, target: sandbox}
    image: levee-sandbox
    environment: {LEVEE_HOST: levee, PGHOST: levee}
    networks: [sandbox]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stdin_open: true
    tty: true
    depends_on:
      proxy: {condition: service_healthy}

  proxy:
    build: {context: .., dockerfile: docker/Dockerfile, target: proxy}
    image: levee-proxy
    # The name `levee` exists on the sandbox network alone, so no other network is trusted.
    command:
      - serve
      - --listen=levee:5544
      - --trust-network
      - --session-memory=256M
      - --audit-stdout
    networks:
      sandbox: {aliases: [levee]}
      databases: {}
    sysctls: {net.ipv4.ip_forward: 0}
    volumes:
      # The folder, not the file: a file that is mounted alone stays as it was when it is replaced.
      - ./example/policy:/etc/levee:ro
      - state:/state
    secrets: [shop_password]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 1g
    restart: unless-stopped
    depends_on:
      db: {condition: service_healthy}

  db:
    image: postgres:15
    # The superuser's password is random and known to nobody. Levee has a login of its own.
    entrypoint:
      - sh
      - -c
      - POSTGRES_PASSWORD=$$(head -c 24 /dev/urandom | base64) exec docker-entrypoint.sh postgres
    networks: [databases]
    volumes: ["./example/shop.sql:/docker-entrypoint-initdb.d/shop.sql:ro"]
    secrets: [shop_password]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1]
      interval: 2s
      retries: 30

networks:
  sandbox:
    internal: true
    # Without an address on the bridge, the Docker host's own services are out of reach too.
    driver_opts: {com.docker.network.bridge.inhibit_ipv4: "true"}
  databases: {}

volumes:
  state: {}

secrets:
  shop_password: {file: ./secrets/shop_password}
