-- A document begins with {"category":"NAME". It is not parsed, since PostgreSQL's JSON refuses \u0000.
UPDATE templates SET category = (
    SELECT split_part(v.document, '"', 4) FROM template_versions v
    WHERE v.id = templates.id AND v.version = templates.version
);
