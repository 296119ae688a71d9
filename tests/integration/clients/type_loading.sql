SELECT version();

-- Each type that a driver can decode, with the type that it is made of.
SELECT space.nspname, known.oid, known.typname, known.kind, known.typnotnull, known.part
FROM (
    SELECT own.oid, own.typname, own.typnamespace, own.typnotnull, relkind,
        CASE WHEN reader.proname = 'array_recv' THEN 'a' ELSE own.typtype END AS kind,
        CASE WHEN reader.proname = 'array_recv' THEN own.typelem
             WHEN own.typtype = 'd' THEN own.typbasetype
             WHEN own.typtype = 'm' THEN (SELECT rngtypid FROM pg_range WHERE rngmultitypid = own.oid)
             ELSE rngsubtype END AS part
    FROM pg_type AS own
    LEFT JOIN pg_proc AS reader ON reader.oid = own.typreceive
    LEFT JOIN pg_class ON pg_class.oid = own.typrelid
    LEFT JOIN pg_range ON pg_range.rngtypid = own.oid
) AS known
JOIN pg_namespace AS space ON space.oid = known.typnamespace
LEFT JOIN pg_type AS part_type ON part_type.oid = known.part
LEFT JOIN pg_class AS part_class ON part_class.oid = part_type.typrelid
WHERE coalesce(known.relkind, part_class.relkind, 'c') = 'c' -- A table's row type is left out.
ORDER BY known.part IS NOT NULL, known.oid;

-- The fields of composite types.
SELECT pg_type.oid, attname, atttypid
FROM pg_class
JOIN pg_type ON typrelid = pg_class.oid
JOIN pg_namespace ON pg_namespace.oid = typnamespace
JOIN pg_attribute ON attrelid = pg_class.oid AND attnum > 0 AND NOT attisdropped
WHERE relkind = 'c'
ORDER BY pg_type.oid, attnum;

-- The labels of enums.
SELECT pg_type.oid, enumlabel FROM pg_type JOIN pg_enum ON enumtypid = pg_type.oid
ORDER BY oid, enumsortorder;
