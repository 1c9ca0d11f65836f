"""`interlock view`: `run` reads a record, `scene` draws it, and `page` surrounds that."""
