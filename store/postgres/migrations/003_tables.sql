-- The tables that format version 3 adds, in the shape of the first.
DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY['entries', 'grants', 'refused', 'lists', 'articles', 'checks'] LOOP
        name := 'feedweir_' || name;
        EXECUTE format('CREATE TABLE %I (key bytea PRIMARY KEY, due timestamptz, value bytea NOT NULL)
            WITH (fillfactor = 80, toast_tuple_target = 4200)', name);
        EXECUTE format('ALTER TABLE %I ALTER value SET STORAGE EXTERNAL', name);
        EXECUTE format('CREATE INDEX %I ON %I (due, key) WHERE due IS NOT NULL', name || '_due', name);
    END LOOP;
END
$$;
