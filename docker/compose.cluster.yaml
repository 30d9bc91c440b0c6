# A daemon that trains nothing itself, NATS, and as many workers as you ask for:
#
#   export DESCENTD_TOKEN=$(openssl rand -hex 24) NATS_PASSWORD=$(openssl rand -hex 24)
#   docker compose -f docker/compose.cluster.yaml up -d --build --scale worker=4
name: descentd-cluster

x-descentd: &descentd
  image: descentd
  restart: unless-stopped
  cap_drop:
    - ALL
  security_opt:
    - no-new-privileges:true

x-cluster: &cluster
  DESCENTD_NATS: nats://descentd:${NATS_PASSWORD:?set NATS_PASSWORD to random letters and digits}@nats:4222
  DESCENTD_TOKEN: ${DESCENTD_TOKEN:?set DESCENTD_TOKEN to a random token}

services:
  nats:
    image: docker.io/library/nats:2.9-alpine
    command: [--jetstream, --store_dir, /data, --user, descentd, --pass, "${NATS_PASSWORD}"]
    volumes:
      - nats:/data
    restart: unless-stopped

  descentd:
    <<: *descentd
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      <<: *cluster
      DESCENTD_THREADS: "0"
    ports:
      - "127.0.0.1:8080:8080"
    volumes:
      - data:/data
    depends_on:
      - nats

  worker:
    <<: *descentd
    pull_policy: never
    command: [worker]
    environment:
      <<: *cluster
      DESCENTD_SERVER: http://descentd:8080
      # The workers share this machine. Alone on one, a worker should have all its cores.
      DESCENTD_THREADS: ${WORKER_THREADS:-1}
    # The image's check is for the daemon: a worker listens on no port.
    healthcheck:
      disable: true
    deploy:
      replicas: 2
    depends_on:
      - descentd

volumes:
  data:
  nats:
