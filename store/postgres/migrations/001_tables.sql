-- Every table has one shape. The store gives keys and values their meaning.
DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY[
        'feeds', 'addresses', 'bodies', 'originals', 'ledgers', 'journals', 'archive',
        'hosts', 'queue', 'changes', 'hours', 'singles',
        'subscriptions', 'subscribers', 'verifications', 'callbacks', 'hubs',
        'keys', 'logins', 'imports'
    ] LOOP
        name := 'feedweir_' || name;
        -- Room in each page lets a rewritten row stay there, and leave the indexes alone.
        EXECUTE format('CREATE TABLE %I (key bytea PRIMARY KEY, due timestamptz, value bytea NOT NULL)
            WITH (fillfactor = 80, toast_tuple_target = 4200)', name);
        -- The store has already compressed what is worth it.
        EXECUTE format('ALTER TABLE %I ALTER value SET STORAGE EXTERNAL', name);
        EXECUTE format('CREATE INDEX %I ON %I (due, key) WHERE due IS NOT NULL', name || '_due', name);
    END LOOP;
END
$$;
