# One server and its database. See docs/deployment.md.
services:
  aforesaid:
    build: .
    environment:
      AFORESAID_VAULT: postgresql://aforesaid@database/aforesaid
      AFORESAID_PUBLIC_URL: ${AFORESAID_PUBLIC_URL:-http://localhost:8787}
      PGPASSWORD: ${POSTGRES_PASSWORD:?Choose a password for the database}
    ports:
      - 127.0.0.1:8787:8787
    volumes:
      - models:/data
    depends_on:
      database:
        condition: service_healthy
    restart: unless-stopped

  database:
    image: pgvector/pgvector:pg17
    environment:
      POSTGRES_USER: aforesaid
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Choose a password for the database}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=aforesaid]
      interval: 5s
      retries: 12
    restart: unless-stopped

volumes:
  database:
  models:
