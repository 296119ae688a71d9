SELECT profile, profile->'$.tags', profile->>'$.tags[0]', JSON_OBJECT('n', 1.10, 'big', 18446744073709551615), CAST('{"é": "😀"}' AS JSON) FROM users
SELECT id, 36 MEMBER OF (JSON_ARRAY(id, 36)), JSON_OVERLAPS('[1]', '[1, 2]'), JSON_VALUE(profile, '$.age' RETURNING SIGNED DEFAULT 0 ON EMPTY) FROM users
SELECT u.id, o.n FROM users u, LATERAL (SELECT count(*) n FROM orders WHERE user_id = u.id) o ORDER BY u.id
SELECT u.id, o.n FROM users u LEFT JOIN LATERAL (SELECT max(id) FROM orders WHERE user_id = u.id) AS o (n) ON TRUE ORDER BY u.id
SELECT id FROM users INTERSECT SELECT user_id FROM orders EXCEPT ALL SELECT 1 ORDER BY id
SELECT * FROM (VALUES ROW(1, 'a'), ROW(2, 'b')) v (n, letter)
WITH v (a, b) AS (VALUES ROW(1, 'a'), ROW(2, 'b')) SELECT * FROM v
SELECT id FROM users WHERE id IN (VALUES ROW(1), ROW(2))
SELECT id FROM (TABLE users) u ORDER BY id
SELECT status, GROUPING(status), any_value(1), count(*) FROM orders GROUP BY status WITH ROLLUP
SELECT id, lag(id) RESPECT NULLS OVER w, nth_value(id, 2) OVER w FROM orders WINDOW w AS (ORDER BY id)
SELECT regexp_like(name, '^a', 'i'), bin_to_uuid(uuid_to_bin('6ccd780c-baba-1026-9564-5b8c656024db')), CAST(2024 AS YEAR), CAST(id AS FLOAT) FROM users
SELECT CAST(TIMESTAMP '2024-01-01 10:00:00' AT TIME ZONE '+00:00' AS DATETIME), 0x41, 18446744073709551615, 1/3, 1/3e0, ~0
SELECT /*+ JOIN_ORDER(o, u) NO_INDEX(o) */ u.id FROM users u JOIN orders o ON o.user_id = u.id ORDER BY o.id
EXPLAIN FORMAT=TRADITIONAL SELECT * FROM users
SELECT column_name AS name FROM information_schema.columns WHERE table_schema = database() AND table_name = 'orders' AND column_name LIKE '%ID%' AND column_name NOT LIKE 'USER%'
