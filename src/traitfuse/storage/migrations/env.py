"""Alembic runs this file for each `migrate`."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations(keys=context.config.attributes["keys"])
