"""The backend for teams: any number of vaults in one PostgreSQL database, with pgvector."""
