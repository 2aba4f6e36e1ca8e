-- The tables that format version 2 adds, in the shape of the first.
DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY['log', 'webhooks', 'alerts', 'views', 'view_states', 'view_claims', 'listing'] LOOP
        name := 'feedweir_' || name;
        EXECUTE format('CREATE TABLE %I (key bytea PRIMARY KEY, due timestamptz, value bytea NOT NULL)
            WITH (fillfactor = 80, toast_tuple_target = 4200)', name);
        EXECUTE format('ALTER TABLE %I ALTER value SET STORAGE EXTERNAL', name);
        EXECUTE format('CREATE INDEX %I ON %I (due, key) WHERE due IS NOT NULL', name || '_due', name);
    END LOOP;
END
$$;

-- The rows of these are seldom rewritten, so room left in their pages would stay empty.
ALTER TABLE feedweir_archive SET (fillfactor = 100);
ALTER TABLE feedweir_log SET (fillfactor = 100);
