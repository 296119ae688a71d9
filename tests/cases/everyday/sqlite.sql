SELECT strftime('%Y-%m', placed), strftime('%s', placed), date(placed, 'start of month', '+1 month'), julianday(placed) - julianday('2024-01-01'), unixepoch(placed), datetime(0, 'unixepoch') FROM orders
SELECT CAST(strftime('%Y', placed) AS INTEGER), strftime('%w', placed) + 1, CAST(total AS REAL), CAST(total AS TEXT), CAST(placed AS DATE) FROM orders
SELECT name || ' <' || email || '>', id || '', printf('%.2f', id), format('%05d', id), quote(name), typeof(boss), unicode(name), char(65), iif(active, 'y', 'n') FROM users
SELECT count(*) FILTER (WHERE status = 'paid'), total(quantity), sum(total) FILTER (WHERE id > 1), group_concat(status, '; '), max(1, 2.5) FROM orders
SELECT profile -> '$.tags', profile ->> '$.age', profile ->> 'score', profile ->> '$.age' + 1, json_type(profile, '$.age'), json_array_length(profile, '$.tags') FROM users
SELECT u.id, t.key, t.value FROM users u, json_each(u.profile, '$.tags') t
SELECT fullkey, atom, type FROM users, json_tree(profile) WHERE users.id = 1
SELECT json_group_array(name), json_group_object(name, id) FROM users
SELECT rowid, _rowid_, [name], "email", main.users.id FROM main.users
SELECT name FROM users WHERE name GLOB 'A*' OR name = 'zoë 😀' COLLATE NOCASE ORDER BY name COLLATE NOCASE DESC NULLS LAST
SELECT id FROM orders WHERE status IS NOT 'paid' AND user_id IS DISTINCT FROM 2 AND id NOTNULL AND id == id
SELECT * FROM users u FULL OUTER JOIN orders o ON o.user_id = u.id ORDER BY o.id
WITH x AS MATERIALIZED (SELECT id FROM users), y AS NOT MATERIALIZED (SELECT id FROM orders) SELECT * FROM x JOIN y USING (id)
WITH RECURSIVE d(day) AS (VALUES ('2024-01-01') UNION ALL SELECT date(day, '+1 day') FROM d WHERE day < '2024-01-03') SELECT day, count(id) FROM d LEFT JOIN orders ON date(placed) = day GROUP BY 1
SELECT sum(quantity) OVER (ORDER BY id GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE CURRENT ROW), lag(quantity, 1, 0.5) OVER (ORDER BY id) FROM orders
SELECT id FROM users NOT INDEXED LIMIT -1 OFFSET 1
SELECT sqlite_version()
SELECT 9223372036854775807 + 1, 0x10, 5 / 2, 5 / 2.0, 1 / 0, '3' + 4, round(2.5), 2.0, 1e100, 1e15, 123456789012345678.0
SELECT substr(x'010203', 2), length(zeroblob(3)), ltrim('  a'), soundex('Robert')
SELECT total * 1, total + 0.01, sum(total) OVER () FROM orders
EXPLAIN QUERY PLAN SELECT * FROM users WHERE id = 1
