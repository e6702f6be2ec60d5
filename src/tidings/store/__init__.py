"""The two database drivers, the migrations, and the SQL of the queue's own tables."""
