# docker compose -f docker/compose.yaml up -d
# docker compose -f docker/compose.yaml exec descentd descentd token
name: descentd
services:
  descentd:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    image: descentd
    ports:
      - "127.0.0.1:8080:8080"
    volumes:
      - data:/data
    restart: unless-stopped
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
volumes:
  data:
