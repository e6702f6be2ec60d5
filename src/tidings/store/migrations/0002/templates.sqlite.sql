UPDATE templates SET category = (
    SELECT v.document ->> 'category' FROM template_versions v
    WHERE v.id = templates.id AND v.version = templates.version
);
